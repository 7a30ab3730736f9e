// A part of the two parallel-beam kernels. Both find a vector's taps and weights at once. Where permutations are fast
// they apply them to a vector of one slice. Elsewhere a stack is copied to pillars, in which a vector holds
// neighbouring slices and needs no permutation. Both ways round alike, so a slice does not depend on its stack.

namespace hn = hwy::HWY_NAMESPACE;
inline constexpr hn::CappedTag<float, 16> d;
inline constexpr hn::RebindToSigned<decltype(d)> di;
using Vector = hn::Vec<decltype(d)>;
using Indices = hn::Vec<decltype(di)>;

inline constexpr Index lanes = hn::MaxLanes(d);
/// The slices that share their weights outside pillars.
inline constexpr int slicesAtOnce = lanes == 16 ? 8 : 4;
inline constexpr int pillarVectors = 2;
inline constexpr Index pillarSlices = pillarVectors * lanes;

/// How many of a stack's first slices go through pillars. The last pillar must be at least half full.
inline Index slicesInPillars(Index slices) {
    const Index rest = slices % pillarSlices;
    return lanes == 16 ? 0 : 2 * rest >= pillarSlices ? slices : slices - rest;
}

/// Calls `visit(tap, index, weight)` for the taps at index + tap under a triangle. `position` is its peak, less the
/// taps before the one just below it, and is not negative.
template <int Taps, class Visit>
HWY_INLINE void forEachTriangleTap(Vector position, Vector height, Vector slope, const Visit& visit) {
    const Indices index = hn::ConvertInRangeTo(di, position);
    const Vector fraction = hn::Sub(position, hn::ConvertTo(d, index));
    for (int tap = 0; tap < Taps; ++tap) {
        const int behind = Taps / 2 - 1 - tap;
        const Vector distance =
            behind >= 0 ? hn::Add(fraction, hn::Set(d, behind)) : hn::Sub(hn::Set(d, -behind), fraction);
        visit(tap, index, hn::Max(hn::NegMulAdd(distance, slope, height), hn::Zero(d)));
    }
}

/// The taps that each lane takes in some steps, to be applied to pillars.
template <int Taps, Index Steps>
class TapTable {
public:
    /// A visitor of one step's taps, whose indices count from the pillar `first`.
    HWY_INLINE auto writer(Index step, Index first) {
        return [this, step, first](int tap, Indices index, Vector weight) HWY_ATTR {
            if (tap == 0)
                hn::Store(
                    hn::ShiftLeft<std::countr_zero(std::size_t{pillarSlices})>(hn::Add(index, hn::Set(di, first))), di,
                    places_[step]);
            hn::Store(weight, d, weights_[step][tap]);
        };
    }

    /// Adds to one pillar of `sums` for each lane: term by term if `Running`, and else the steps' sum.
    template <bool Running>
    HWY_INLINE void addTo(const float* pillars, Index steps, float* sums) const {
        constexpr Index together = std::min<Index>(lanes, 4);
        for (Index lane = 0; lane < lanes; lane += together, sums += together * pillarSlices) {
            Vector sum[together * pillarVectors];
            for (Index i = 0; i < together * pillarVectors; ++i)
                sum[i] = Running ? hn::LoadU(d, sums + i * lanes) : hn::Zero(d);
            for (Index step = 0; step < steps; ++step)
                for (Index i = 0; i < together; ++i) {
                    const float* from = pillars + places_[step][lane + i];
                    for (int tap = 0; tap < Taps; ++tap)
                        for (Index v = 0; v < pillarVectors; ++v)
                            sum[i * pillarVectors + v] =
                                hn::MulAdd(hn::LoadU(d, from + tap * pillarSlices + v * lanes),
                                           hn::Set(d, weights_[step][tap][lane + i]), sum[i * pillarVectors + v]);
                }
            for (Index i = 0; i < together * pillarVectors; ++i)
                hn::StoreU(Running ? sum[i] : hn::Add(hn::LoadU(d, sums + i * lanes), sum[i]), d, sums + i * lanes);
        }
    }

private:
    HWY_ALIGN std::int32_t places_[Steps][lanes] = {};
    HWY_ALIGN float weights_[Steps][Taps][lanes] = {};
};
