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

SharedSlabs takeSample(Workshop& workshop, const Layout& layout, const SplitOptions& options, Index neighbours) {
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
    for (Index i = 0; i < count; ++i) {
        const Index first = all.begin + (all.size() - thickness) * (2 * i + 1) / (2 * count);
        const SlabInput input = workshop.read({first, first + thickness});
        slabs.push_back(splitSlab(input, layout, options));
    }
    std::array totals{room < all.size() ? 1.0 : 0.0, static_cast<double>(count * thickness),
                      static_cast<double>(count)};
    pool.sum(totals);
    if (totals[0] > 0)
        assume("the denoiser is trained on {} slices from {} heights", totals[1], totals[2]);
    return std::make_shared<std::vector<SplitSlab>>(std::move(slabs));
}

Normalization normalizationOf(const SlabSource& source, Workshop& workshop, const SplitOptions& options) {
    std::vector<Normalization> found;
    for (const Index quarter : {1, 2, 3}) {
        const Index z = source.volume[0] * quarter / 4;
        found.push_back(
            Noise2Inverse(std::vector{splitSlab(workshop.read({z, z + 1}), source.layout(), options)}).normalization());
    }
    return std::ranges::max(found, {}, &Normalization::spread);
}

} // namespace elsa::detail
