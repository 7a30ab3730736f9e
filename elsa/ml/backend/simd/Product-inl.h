// A part of Kernels.cpp: vectors, and the matrix product that stays in registers.

namespace hn = hwy::HWY_NAMESPACE;
inline constexpr hn::CappedTag<float, 16> d;
using Vector = hn::Vec<decltype(d)>;
inline constexpr Index lanes = hn::MaxLanes(d);
inline constexpr bool manyRegisters = lanes == 16 || HWY_ARCH_ARM_A64;

/// How many vectors of output channels a product takes at once.
inline Index chunkWidth(Index channels) {
    return manyRegisters && channels % (4 * lanes) == 0 ? 4 : channels % (2 * lanes) == 0 ? 2 : 1;
}

/// Calls `work` with the chunk's width as a constant.
template <class F>
void withWidth(Index channels, const F& work) {
    const Index width = chunkWidth(channels);
    if (width == 1)
        work(std::integral_constant<int, 1>());
    else if (width == 2)
        work(std::integral_constant<int, 2>());
    else if constexpr (manyRegisters)
        work(std::integral_constant<int, 4>());
}

/// Sums for `Rows` numbers times `Width` vectors.
template <int Rows, int Width>
struct Sums {
    HWY_INLINE void clear() {
        HWY_UNROLL(16)
        for (int i = 0; i < Rows; ++i)
            for (int j = 0; j < Width; ++j)
                values[i][j] = hn::Zero(d);
    }

    HWY_INLINE void load(const float* from) {
        HWY_UNROLL(16)
        for (int i = 0; i < Rows; ++i)
            for (int j = 0; j < Width; ++j)
                values[i][j] = hn::LoadU(d, from + (i * Width + j) * lanes);
    }

    HWY_INLINE void store(float* to, Index rowStride = Width * lanes, Index vectorStride = lanes) const {
        HWY_UNROLL(16)
        for (int i = 0; i < Rows; ++i)
            for (int j = 0; j < Width; ++j)
                hn::StoreU(values[i][j], d, to + i * rowStride + j * vectorStride);
    }

    /// Adds the outer product of numbers that lie `stride` apart and of adjacent vectors.
    HWY_INLINE void add(const float* numbers, Index stride, const float* vectors) {
        Vector row[Width];
        for (int j = 0; j < Width; ++j)
            row[j] = hn::LoadU(d, vectors + j * lanes);
        HWY_UNROLL(16)
        for (int i = 0; i < Rows; ++i) {
            const Vector number = hn::Set(d, numbers[i * stride]);
            for (int j = 0; j < Width; ++j)
                values[i][j] = hn::MulAdd(number, row[j], values[i][j]);
        }
    }

    Vector values[Rows][Width];
};

/// Stores results into one group, with the epilogue and the mask.
struct Finisher {
    HWY_INLINE Finisher(const Group& group, const Epilogue& epilogue, Index firstChannel)
        : bias(epilogue.bias != nullptr ? hn::LoadU(d, epilogue.bias + firstChannel) : hn::Zero(d)),
          slope(hn::Set(d, epilogue.slope)), data(group.data), mask(group.mask) {}

    /// Returns what it stores.
    HWY_INLINE Vector store(Vector value, Index offset) const {
        if (mask != nullptr) {
            value = hn::IfThenElseZero(hn::Gt(hn::LoadU(d, mask + offset), hn::Zero(d)), value);
        } else {
            value = hn::Add(value, bias);
            value = hn::Max(value, hn::Mul(value, slope));
        }
        hn::StoreU(value, d, data + offset);
        return value;
    }

    Vector bias, slope;
    float* data;
    const float* mask;
};

/// The share `part` of `parts` of `count` items.
inline Range shareOf(Index count, Index part, Index parts) {
    return {count * part / parts, count * (part + 1) / parts};
}
