// A part of the kernels that work on `Pillars`: linear interpolation at places that lie about one apart, for vectors
// that permute cheaply. A vector of places reads two adjacent windows of a pillar. While the places keep pace with the
// windows, the upper window of one vector is the lower one of the next, so each is loaded and blended once.

/// How many vectors in a row may share their windows, for steps between these: 1, 2, 4 or 8, and 0 for too wide a step.
HWY_INLINE int vectorsInStep(float shortest, float longest) {
    const float drift = lanes * std::max(1 - shortest, longest - 1);
    const float room = 2 * lanes - 2.01F - (lanes - 1) * longest;
    return room < 0 ? 0 : room < drift ? 1 : room < 3 * drift ? 2 : room < 7 * drift ? 4 : 8;
}

/// Where the windows start for the places start + step · i, lane by lane.
template <int Vectors>
struct Windows {
    HWY_INLINE Windows(Vector start, Vector step) {
        const Vector drift = hn::MulSub(step, hn::Set(d, lanes), hn::Set(d, lanes));
        // A place that far out lies in the margin anyway.
        start = hn::Clamp(start, hn::Set(d, -1e6F), hn::Set(d, 1e6F));
        const Vector behind = hn::Mul(hn::Min(drift, hn::Zero(d)), hn::Set(d, Vectors - 1));
        const Vector lowest = hn::Floor(hn::Add(start, behind));
        hn::Store(hn::ConvertInRangeTo(di, lowest), di, firsts);
        hn::Store(hn::Sub(start, lowest), d, offsets);
        hn::Store(step, d, steps);
        hn::Store(drift, d, drifts);
    }

    /// Adds the values at one lane's places to `sums`.
    HWY_INLINE void addTo(float* HWY_RESTRICT sums, Index lane, const Blend blend, Index length) const {
        // Beyond its ends a pillar is constant, so a window there may be moved.
        const auto window = [&, first = Index{firsts[lane]}](Index i)
                                HWY_ATTR { return blend.load(std::clamp(first + i * lanes, -lanes, length)); };
        Vector places = hn::MulAdd(hn::Iota(d, 0), hn::Set(d, steps[lane]), hn::Set(d, offsets[lane]));
        const Vector drift = hn::Set(d, drifts[lane]);
        Vector low = window(0);
        HWY_UNROLL(8)
        for (Index i = 0; i < Vectors; ++i, sums += lanes, places = hn::Add(places, drift)) {
            const Vector high = window(i + 1);
            const auto at = [&](auto index) HWY_ATTR {
                return hn::TwoTablesLookupLanes(d, low, high, hn::IndicesFromVec(d, index));
            };
            const auto index = hn::ConvertInRangeTo(di, places);
            const Vector below = at(index);
            const Vector rise = hn::Sub(at(hn::Add(index, hn::Set(di, 1))), below);
            hn::Store(hn::MulAdd(rise, hn::Sub(places, hn::ConvertTo(d, index)), hn::Add(hn::Load(d, sums), below)), d,
                      sums);
            low = high;
        }
    }

    HWY_ALIGN std::int32_t firsts[lanes];
    HWY_ALIGN float offsets[lanes], steps[lanes], drifts[lanes];
};
