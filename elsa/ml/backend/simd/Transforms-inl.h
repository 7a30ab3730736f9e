// A part of Kernels.cpp: the transforms of Winograd's F(4, 3), y = A'((G g) * (B' x)), along one axis. They
// interpolate at 0, ±a, ±b and infinity. With a = 1/√2 and b = √2, rounding errors are about half of those with the
// usual 1 and 2.

inline constexpr float pointA = std::numbers::sqrt2_v<float> / 2;
inline constexpr float pointB = std::numbers::sqrt2_v<float>;

/// factor * x + y
HWY_INLINE Vector mix(float factor, Vector x, Vector y) {
    return hn::MulAdd(hn::Set(d, factor), x, y);
}

HWY_INLINE Vector times(float factor, Vector x) {
    return hn::Mul(hn::Set(d, factor), x);
}

template <std::size_t Size>
using Line = std::array<Vector, Size>;

/// B'
struct InputTransform {
    static constexpr int from = 6, to = 6;
    static HWY_INLINE Line<6> apply(const Line<6>& x) {
        const Vector evenA = mix(-2, x[2], x[4]), oddA = mix(-2, x[1], x[3]);
        const Vector evenB = mix(-0.5, x[2], x[4]), oddB = mix(-0.5, x[1], x[3]);
        return {mix(-2.5, x[2], hn::Add(x[0], x[4])),
                mix(pointA, oddA, evenA),
                mix(-pointA, oddA, evenA),
                mix(pointB, oddB, evenB),
                mix(-pointB, oddB, evenB),
                mix(-2.5, x[3], hn::Add(x[1], x[5]))};
    }
};

/// A'
struct OutputTransform {
    static constexpr int from = 6, to = 4;
    static HWY_INLINE Line<4> apply(const Line<6>& m) {
        const Vector sumA = hn::Add(m[1], m[2]), differenceA = hn::Sub(m[1], m[2]);
        const Vector sumB = hn::Add(m[3], m[4]), differenceB = hn::Sub(m[3], m[4]);
        return {hn::Add(m[0], hn::Add(sumA, sumB)), mix(pointA, differenceA, times(pointB, differenceB)),
                mix(0.5, sumA, hn::Add(sumB, sumB)), mix(pointA / 2, differenceA, mix(2 * pointB, differenceB, m[5]))};
    }
};

/// A
struct OutputTransposed {
    static constexpr int from = 4, to = 6;
    static HWY_INLINE Line<6> apply(const Line<4>& y) {
        const Vector evenA = mix(0.5, y[2], y[0]), oddA = mix(0.5, y[3], y[1]);
        const Vector evenB = mix(2, y[2], y[0]), oddB = mix(2, y[3], y[1]);
        return {y[0],
                mix(pointA, oddA, evenA),
                mix(-pointA, oddA, evenA),
                mix(pointB, oddB, evenB),
                mix(-pointB, oddB, evenB),
                y[3]};
    }
};

/// G. Its rows are divided by the products of each point's distances to the others, -3/2 and 6.
struct WeightTransform {
    static constexpr int from = 3, to = 6;
    static HWY_INLINE Line<6> apply(const Line<3>& g) {
        const Vector evenA = times(-2.0F / 3, mix(0.5, g[2], g[0]));
        const Vector evenB = times(1.0F / 6, mix(2, g[2], g[0]));
        return {g[0],
                mix(-2 * pointA / 3, g[1], evenA),
                mix(2 * pointA / 3, g[1], evenA),
                mix(pointB / 6, g[1], evenB),
                mix(-pointB / 6, g[1], evenB),
                g[2]};
    }
};

/// G'
struct WeightTransposed {
    static constexpr int from = 6, to = 3;
    static HWY_INLINE Line<3> apply(const Line<6>& u) {
        const Vector sumA = times(-2.0F / 3, hn::Add(u[1], u[2]));
        const Vector sumB = times(1.0F / 6, hn::Add(u[3], u[4]));
        return {hn::Add(u[0], hn::Add(sumA, sumB)),
                mix(-2 * pointA / 3, hn::Sub(u[1], u[2]), times(pointB / 6, hn::Sub(u[3], u[4]))),
                mix(0.5, sumA, mix(2, sumB, u[5]))};
    }
};

/// Along both axes, from `load(row, column)` to `store(row, column, value)`.
template <class Transform, class Load, class Store>
HWY_INLINE void transformTile(const Load& load, const Store& store) {
    Line<Transform::to> half[Transform::from];
    HWY_UNROLL(6)
    for (int row = 0; row < Transform::from; ++row) {
        Line<Transform::from> line;
        HWY_UNROLL(6)
        for (int column = 0; column < Transform::from; ++column)
            line[column] = load(row, column);
        half[row] = Transform::apply(line);
    }
    HWY_UNROLL(6)
    for (int column = 0; column < Transform::to; ++column) {
        Line<Transform::from> line;
        HWY_UNROLL(6)
        for (int row = 0; row < Transform::from; ++row)
            line[row] = half[row][column];
        const Line<Transform::to> result = Transform::apply(line);
        HWY_UNROLL(6)
        for (int row = 0; row < Transform::to; ++row)
            store(row, column, result[row]);
    }
}
