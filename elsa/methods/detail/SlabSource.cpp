#include "elsa/methods/detail/SlabSource.h"

#include "elsa/core/detail/Boxes.h"
#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/LayoutGeometry.h"
#include "elsa/preprocess/detail/Surroundings.h"
#include "elsa/projectors/detail/Orbit.h"

namespace elsa::detail {

void SlabInput::addSurroundings(DataContainer<float>& volume) const {
    if (surroundings > 0)
        volume += cutOut(surroundingsOf(projector, lines, surroundings),
                         {slices.begin - computed.begin, slices.end - computed.begin}, box);
}

Box boxOf(const GeometryOptions& options, Index size) {
    Box box = options.roi.value_or(Box{{0, size}, {0, size}});
    for (Range* range : {&box.y, &box.x}) {
        range->end = range->end == toEnd ? size : range->end;
        if (range->begin < 0 || range->begin >= range->end || range->end > size)
            fail("--roi: {}:{} must choose some of the {} x {} voxels of a slice", range->begin, range->end, size,
                 size);
    }
    return box;
}

SlabSource::SlabSource(Views cleaned, const GeometryOptions& options, std::optional<Range> sliceRange)
    : views(std::move(cleaned)), geometry(geometryOf(layout())), slices(sliceRange.value_or(Range{0, toEnd})) {
    const Layout& from = layout();
    const Index size = options.size.value_or(from.joinedField.value_or(from.shape[2]));
    volume = {from.shape[1], size, size};
    box = boxOf(options, size);
    voxelSize =
        options.voxelSize.value_or(from.pitch / (from.sourceOrigin ? *from.sourceDetector / *from.sourceOrigin : 1));
    if (const auto* beam = std::get_if<VectorBeam>(&geometry)) {
        const Orbit orbit(*beam);
        voxelSize = options.voxelSize.value_or(orbit.views()[beam->views() / 2].width);
        // With as many slices to each side of the middle as the detector has.
        const double spare = std::clamp(orbit.length() / voxelSize, 1.0, 1.0 * maxLength) - from.shape[1];
        volume[0] = std::max<Index>(from.shape[1] + 2 * static_cast<Index>(std::floor(spare / 2 + 0.25)), 1);
    }
    slices.end = slices.end == toEnd ? volume[0] : slices.end;
    if (slices.begin < 0 || slices.begin >= slices.end || slices.end > volume[0])
        fail("{}: --slice-range {}:{} must choose some of its {} slices", from.name, slices.begin, slices.end,
             volume[0]);
}

double SlabSource::sliceSpacing() const {
    return slab({0, 1}).projector.domain().spacing()[0];
}

Range SlabSource::withHalo(Range some, Index halo) const {
    return {std::max<Index>(some.begin - halo, 0), std::min(some.end + halo, volume[0])};
}

Slab SlabSource::slab(Range some, const std::string& device) const {
    return slabOf(geometry, volume, some, {voxelSize, device});
}

Views::Raw SlabSource::fetch(Range some, Index halo) const {
    const Slab own = slab(withHalo(some, halo));
    return views.fetch({own.views, own.rows});
}

SlabInput SlabSource::input(Range some, Index halo, Views::Raw raw, const std::string& device, Tally& tally,
                            bool resident) const {
    const Range computed = withHalo(some, halo);
    const Place place = resident && mayReside() ? Place(device) : Place();
    SlabInput made{some,
                   computed,
                   slab(computed, device).projector,
                   Views::clean(std::move(raw), tally, place),
                   layout().surroundings,
                   box};
    Tally countedInItsTime;
    for (const auto& [distance, other] : otherTimes)
        made.otherTimes.emplace_back(distance, std::make_shared<SlabInput>(other->input(
                                                   some, halo, other->fetch(some, halo), device, countedInItsTime)));
    return made;
}

} // namespace elsa::detail
