// A part of the Fourier kernels. Every array is made of cells, each one cache line with a complex value for each of
// eight slices, so that all arithmetic is on whole vectors and a weight is looked up once for all of them.

namespace hn = hwy::HWY_NAMESPACE;
inline constexpr hn::CappedTag<float, 16> d;
using Vector = hn::Vec<decltype(d)>;
inline constexpr Index lanes = hn::MaxLanes(d);
inline constexpr Index slices = FourierPlan::slices;
inline constexpr Index taps = FourierPlan::taps;

struct alignas(64) Cell {
    float values[2 * slices];
};

/// Not initialised.
struct Cells {
    explicit Cells(Index count) : memory(allocate(count * sizeof(Cell))), data(reinterpret_cast<Cell*>(memory.get())) {}
    Complex* complex(Index first = 0) const { return reinterpret_cast<Complex*>(data + first); }

    std::shared_ptr<std::byte> memory;
    Cell* data;
};

HWY_INLINE Vector pairOf(float real, float imaginary) {
    return hn::OddEven(hn::Set(d, imaginary), hn::Set(d, real));
}

HWY_INLINE Vector conjugate(Vector z) {
    return hn::Mul(z, pairOf(1, -1));
}

HWY_INLINE Vector timesI(Vector z) {
    return hn::Mul(hn::Reverse2(d, z), pairOf(-1, 1));
}

/// Where a view's waves lie on the grid, turned into the half-plane of positive x frequencies. Positions are in fixed
/// point, with the kernel's offsets as the fraction. The whole part is the first tap, and column 0 is the frequency -2.
struct Spoke {
    static constexpr Index unit = FourierPlan::offsets;

    Spoke(const FourierPlan& plan, const ParallelView& ray)
        : waves(plan.waves), startY((plan.grid / 2.0 + taps + 1 - taps / 2.0) * unit) {
        const double scale = (ray.dx < 0 ? -1.0 : 1.0) * unit * plan.grid / plan.length;
        stepX = std::max(ray.dx * scale, 1e-9);
        stepY = ray.dy * scale;
    }

    Index firstAt(Index column) const {
        return static_cast<Index>(std::clamp<double>(std::ceil((column * unit - startX) / stepX), 0, waves));
    }
    std::uint64_t x(Index wave) const { return static_cast<std::uint64_t>(static_cast<Index>(startX + wave * stepX)); }
    std::uint64_t y(Index wave) const { return static_cast<std::uint64_t>(static_cast<Index>(startY + wave * stepY)); }

    Index waves;
    double startX = (3 - taps / 2.0) * unit, startY, stepX, stepY;
};

/// Wave after wave, the factor that shifts a view to the image's middle voxel and weights it.
class Phase {
public:
    Phase(const FourierPlan& plan, const ParallelView& ray) : real_(ray.height) {
        const double middle = ray.origin + ray.dx * static_cast<double>(Index{plan.rays.width / 2}) +
                              ray.dy * static_cast<double>(Index{plan.rays.height / 2});
        cosine_ = std::cos(2 * pi * middle / plan.length);
        sine_ = std::sin(2 * pi * middle / plan.length);
    }

    HWY_INLINE Vector times(Vector z) const {
        return hn::MulAdd(z, hn::Set(d, static_cast<float>(real_)),
                          hn::Mul(timesI(z), hn::Set(d, static_cast<float>(imaginary_))));
    }
    void advance() {
        const double turned = real_ * cosine_ - imaginary_ * sine_;
        imaginary_ = real_ * sine_ + imaginary_ * cosine_;
        real_ = turned;
    }

private:
    double real_, imaginary_ = 0, cosine_, sine_;
};
