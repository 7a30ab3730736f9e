#include "elsa/geometry/detail/Geometries.h"
#include "elsa/projectors/Projector.h"
#include "elsa/projectors/detail/ConeRays.h"
#include "elsa/projectors/detail/DeviceMaps.h"
#include "elsa/projectors/detail/TraceKernels.h"

namespace elsa::detail {
namespace {

/// The depth, and the column and the row times it, are linear in a voxel's indices. So four voxels give their terms.
void findLandings(const VectorBeam& beam, Index number, const ConeRays& rays, double zOffset, TraceView& view) {
    const auto at = [&](int moved) {
        Vector3 point{0, 0, zOffset};
        for (int axis = 0; axis < (rays.stack ? 2 : 3); ++axis)
            point[axis] += (axis == 1 ? -1 : 1) * rays.grid.voxel[axis] *
                           ((axis == moved ? 1 : 0) - static_cast<double>(rays.grid.size[axis] - 1) / 2);
        const Landing landing = landingOf(beam, number, point);
        return Landing{landing.column * landing.depth, landing.row * landing.depth, landing.depth};
    };
    const Landing corner = at(3);
    for (int term = 0; term < 4; ++term) {
        const Landing own = at(term), before = term < 3 ? corner : Landing{0, 0, 0};
        view.column[term] = static_cast<float>(own.column - before.column);
        view.row[term] = static_cast<float>(own.row - before.row);
        view.depth[term] = static_cast<float>(own.depth - before.depth);
    }
}

class TraceMap : public DeviceMap {
public:
    TraceMap(const Place& place, const Projector& projector) : place_(place) {
        const VectorBeam beam = vectorsOf(projector.geometry());
        const ConeRays rays = coneRaysOf(projector);
        std::vector<TraceView> views(rays.views.size());
        for (Index number = 0; number < beam.views(); ++number) {
            for (int term = 0; term < 3; ++term) {
                std::ranges::copy(rays.views[number].point[term], views[number].point[term]);
                std::ranges::copy(rays.views[number].direction[term], views[number].direction[term]);
            }
            findLandings(beam, number, rays, projector.options().zOffset, views[number]);
        }
        views_ = place.table(views);
        const auto n = [](Index value) { return static_cast<int>(value); };
        traced_ = {views_.get(), n(beam.views()), n(rays.rows), n(rays.columns), {}, {}, rays.stack};
        std::ranges::transform(rays.grid.size, traced_.size, n);
        std::ranges::copy(rays.grid.voxel, traced_.voxel);
    }

    void toVolume(const float* lines, float* volume, Index /*slices*/) const override {
        place_.each(InTeams<GatherRays>{{traced_, lines, volume}},
                    GatherRays::Voxel::teams(traced_.size[0], traced_.size[1], traced_.size[2]));
    }

    void toLines(const float* volume, float* lines, Index /*slices*/) const override {
        place_.each(TraceRays{traced_, volume, lines}, Index{traced_.viewCount} * traced_.rows * traced_.columns);
    }

private:
    Place place_;
    std::shared_ptr<const TraceView> views_;
    Traced traced_{};
};

} // namespace

std::unique_ptr<DeviceMap> traceMap(const Place& place, const Projector& projector) {
    return std::make_unique<TraceMap>(place, projector);
}

} // namespace elsa::detail
