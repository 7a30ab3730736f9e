#include "elsa/methods/detail/Sample.h"

#include "elsa/core/detail/Assumptions.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/learned/detail/Splits.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace elsa::detail {

SplitSlab splitSlab(const SlabInput& input, const Layout& layout, const SplitOptions& options) {
    const Index first = input.slices.begin - input.computed.begin;
    // In a half-acquisition, each set must go round the whole turn.
    return {layout.joinedField ? splitReconstructions(input.projector, input.lines, options, 2 * pi)
                               : splitReconstructions(input.projector, input.lines, options),
            Range{first, first + input.slices.size()}};
}

Sample takeSample(Workshop& workshop, const Layout& layout, const SplitOptions& options, Index neighbours,
                  const char* use) {
    const Range all = workshop.ownSlices();
    const Pool pool = workshop.pool();
    // A later run takes the same sample, whatever its budget.
    const Findings rooms = workshop.settleTogether(format("sample-of-{}", pool.parts), [&] {
        return Findings{
            {"slices", pool.joined({static_cast<double>(std::min(workshop.slicesWithin(1 << 30), all.size()))})}};
    });
    const auto room = static_cast<Index>(rooms.numbers("slices").at(pool.part));
    const Index halo = 2 * neighbours;
    const Index count = room == all.size() ? 1 : std::clamp<Index>((room + halo) / (halo + 2), 1, 16);
    const Index thickness = std::max<Index>((room + halo) / count - halo, 1);

    std::vector<SplitSlab> slabs;
    ColumnNoise noise{std::vector<double>(layout.shape[2])};
    for (Index i = 0; i < count; ++i) {
        const Index first = all.begin + (all.size() - thickness) * (2 * i + 1) / (2 * count);
        const SlabInput input = workshop.read({first, first + thickness});
        const ColumnNoise own = noiseByColumn(input.lines, layout.angles);
        for (std::size_t column = 0; column < own.variances.size(); ++column)
            noise.variances[column] += own.variances[column] / static_cast<double>(count);
        noise.freedom += own.freedom;
        slabs.push_back(splitSlab(input, layout, options));
    }
    std::array totals{room < all.size() ? 1.0 : 0.0, static_cast<double>(count * thickness),
                      static_cast<double>(count)};
    pool.sum(totals);
    if (totals[0] > 0)
        assume("the denoiser is {} on {} slices from {} heights", use, totals[1], totals[2]);
    return {std::make_shared<std::vector<SplitSlab>>(std::move(slabs)), std::move(noise), room == all.size()};
}

Normalization normalizationOf(const std::vector<SplitSlab>& slabs, const Pool& pool) {
    std::vector<SplitSlab> views;
    views.reserve(slabs.size());
    double slices = 0;
    for (const SplitSlab& each : slabs) {
        views.push_back({each.parts.reshaped(each.parts.descriptor()), each.slices});
        slices += static_cast<double>(each.slices->size());
    }
    const Normalization own = Noise2Inverse(std::move(views)).normalization();
    if (pool.parts == 1)
        return own;
    std::array sums{slices, slices * own.mean, slices * (own.spread * own.spread + own.mean * own.mean)};
    pool.sum(sums);
    const double mean = sums[1] / sums[0];
    return {mean, std::sqrt(sums[2] / sums[0] - mean * mean)};
}

} // namespace elsa::detail
