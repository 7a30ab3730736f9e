// A part of the kernels that work on `Pillars`. Evenly spaced places in a pillar lie within two vectors' length unless
// they are far apart, so two loads and a permutation for each tap replace a gather.

namespace hn = hwy::HWY_NAMESPACE;
inline constexpr hn::CappedTag<float, 16> d;
inline constexpr hn::RebindToSigned<decltype(d)> di;
using Vector = hn::Vec<decltype(d)>;
inline constexpr Index lanes = hn::MaxLanes(d);
/// What the pillars need at each end. It holds the value that lies beyond them.
inline constexpr Index pillarMargin = 2 * lanes + 1;

/// The weighted sum of two pillars.
struct Blend {
    const float* first;
    const float* second;
    float ofFirst, ofSecond;

    HWY_INLINE Vector load(Index at) const {
        return hn::MulAdd(hn::LoadU(d, first + at), hn::Set(d, ofFirst),
                          hn::Mul(hn::LoadU(d, second + at), hn::Set(d, ofSecond)));
    }
    /// `at` counts from the place before the first, since an index must not be negative.
    HWY_INLINE Vector gather(hn::Vec<decltype(di)> at) const {
        return hn::MulAdd(hn::GatherIndex(d, first - 1, at), hn::Set(d, ofFirst),
                          hn::Mul(hn::GatherIndex(d, second - 1, at), hn::Set(d, ofSecond)));
    }
};

struct OnePillar {
    const float* values;

    HWY_INLINE Vector load(Index at) const { return hn::LoadU(d, values + at); }
    HWY_INLINE Vector gather(hn::Vec<decltype(di)> at) const { return hn::GatherIndex(d, values - 1, at); }
};

/// At the places start + step · lane, the sum of a pillar's values under a triangle of height 1 and half-width `width`.
/// `step` is positive.
template <class Source>
HWY_INLINE Vector sumUnderTriangles(const Source& source, Index length, float start, float step, float width) {
    const Vector slope = hn::Set(d, 1 / width);
    const auto weight = [&](Vector distance) HWY_ATTR {
        return hn::ZeroIfNegative(hn::NegMulAdd(hn::Abs(distance), slope, hn::Set(d, 1)));
    };
    const float span = (lanes - 1) * step;
    const float taps = std::ceil(2 * width);
    Vector sum = hn::Zero(d);
    if (HWY_LIKELY(span + taps < 2 * lanes - 0.01F)) {
        const float lowest = std::clamp(start + 1 - width, 1 - span - taps, static_cast<float>(length));
        const float first = std::floor(lowest);
        const Vector low = source.load(static_cast<Index>(first));
        const Vector high = source.load(static_cast<Index>(first) + lanes);
        const Vector places = hn::MulAdd(hn::Iota(d, 0), hn::Set(d, step), hn::Set(d, lowest - first));
        auto index = hn::ConvertInRangeTo(di, places);
        Vector distance = hn::Add(hn::Sub(places, hn::ConvertTo(d, index)), hn::Set(d, width - 1));
        const auto next = [&]() HWY_ATTR {
            const Vector value = hn::TwoTablesLookupLanes(d, low, high, hn::IndicesFromVec(d, index));
            index = hn::Add(index, hn::Set(di, 1));
            return value;
        };
        if (width == 1) {
            const Vector below = next();
            return hn::MulAdd(hn::Sub(next(), below), distance, below);
        }
        for (int tap = 0; tap < static_cast<int>(taps); ++tap, distance = hn::Sub(distance, hn::Set(d, 1)))
            sum = hn::MulAdd(next(), weight(distance), sum);
        return sum;
    }
    // Only pillars with zeros beyond them get wide triangles, so those taps may be skipped.
    const Vector end = hn::Set(d, static_cast<float>(length));
    const Vector places = hn::Clamp(hn::MulAdd(hn::Iota(d, 0), hn::Set(d, step), hn::Set(d, start)), hn::Set(d, -width),
                                    hn::Add(end, hn::Set(d, width - 1)));
    Vector at = hn::Max(hn::Floor(hn::Add(places, hn::Set(d, 1 - width))), hn::Set(d, -1));
    for (Index tap = 0; tap < static_cast<Index>(std::min(taps, length + 2.0F)); ++tap, at = hn::Add(at, hn::Set(d, 1)))
        sum = hn::MulAdd(source.gather(hn::Add(hn::ConvertInRangeTo(di, hn::Min(at, end)), hn::Set(di, 1))),
                         weight(hn::Sub(places, at)), sum);
    return sum;
}
