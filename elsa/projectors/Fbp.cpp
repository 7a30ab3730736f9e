#include "elsa/projectors/Fbp.h"

#include "elsa/core/detail/Boxes.h"
#include "elsa/core/detail/Names.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/projectors/detail/DeviceRays.h"
#include "elsa/projectors/detail/FbpWithin.h"
#include "elsa/projectors/detail/Feldkamp.h"
#include "elsa/projectors/detail/FourierFbp.h"
#include "elsa/projectors/detail/Orbit.h"

namespace elsa {
namespace {

using namespace detail;

/// With the views' weights as their heights.
ParallelRays weightedRays(const Projector& projector) {
    const auto& beam = std::get<ParallelBeam>(projector.geometry());
    const std::vector<double> weights = viewWeights(beam.angles());
    ParallelRays rays = raysOf(projector);
    for (std::size_t view = 0; view < weights.size(); ++view)
        rays.views[view].height = weights[view] / beam.pixelSize();
    return rays;
}

/// Calls `work(filter, rays, slices, part, rows)` for a few slices at a time. The rays end on the filter's extended
/// rows and carry the views' weights, and `rows` has room for those.
template <class F>
void forEachPart(const Projector& projector, ParallelRays rays, Filter kind, const F& work) {
    const auto& beam = std::get<ParallelBeam>(projector.geometry());
    const RampFilter filter(beam.columns(), kind);
    rays.columns = filter.extended();
    for (ParallelView& view : rays.views)
        view.origin += filter.margin();

    const Index slices = rays.slices;
    const Index atOnce = std::min<Index>(slices, 8);
    DataContainer<float> rows({beam.views(), atOnce, rays.columns});
    for (Index first = 0; first < slices; first += atOnce) {
        rays.slices = std::min(atOnce, slices - first);
        work(filter, rays, slices, Range{first, first + rays.slices}, rows.data());
    }
}

ParallelRays raysWithin(ParallelRays rays, const Box& box) {
    for (ParallelView& view : rays.views)
        view.origin += view.dx * box.x.begin + view.dy * box.y.begin;
    std::tie(rays.height, rays.width) = std::pair{box.y.size(), box.x.size()};
    return rays;
}

bool fourierIsPossible(const Projector& projector, const ParallelRays& rays) {
    const auto& beam = std::get<ParallelBeam>(projector.geometry());
    return projector.voxelSize() == beam.pixelSize() && std::min({rays.width, rays.height, rays.columns}) >= 32 &&
           beam.center() >= 0 && beam.center() < rays.columns;
}

} // namespace

FbpAlgorithm detail::fasterAlgorithm(const Projector& projector) {
    if (!std::holds_alternative<ParallelBeam>(projector.geometry()))
        return FbpAlgorithm::Direct;
    const ParallelRays rays = raysOf(projector);
    const bool faster =
        rays.views.size() >= 64 && std::min(rays.width, rays.height) >= std::max<Index>(rays.columns / 4, 96);
    return faster && fourierIsPossible(projector, rays) ? FbpAlgorithm::Fourier : FbpAlgorithm::Direct;
}

std::unique_ptr<DeviceMap> detail::fbpMap(const Place& place, const Projector& projector, const FbpOptions& options) {
    if (!std::holds_alternative<ParallelBeam>(projector.geometry()))
        return feldkampMap(place, FeldkampPlan(projector, options.filter));
    const RampFilter filter(columnsOf(projector.geometry()), options.filter);
    return options.algorithm == FbpAlgorithm::Fourier ? griddingMap(place, {weightedRays(projector), filter})
                                                      : parallelMap(place, weightedRays(projector), &filter);
}

void detail::applyFbp(const Projector& projector, Filter kind, const Application& how, const float* from, float* to) {
    if (hasMachine(how.device)) {
        applyMap(*fbpMap(Place(how.device), projector, {kind}), projector, how, from, to);
    } else if (!std::holds_alternative<ParallelBeam>(projector.geometry())) {
        (how.toVolume ? feldkamp : feldkampTransposed)(FeldkampPlan(projector, kind), from, to);
    } else {
        forEachPart(projector, weightedRays(projector), kind,
                    [&](const RampFilter& filter, const ParallelRays& rays, Index slices, Range part, float* rows) {
                        const Index first = part.begin * rays.height * rays.width;
                        if (how.toVolume) {
                            filter.apply(from, std::ssize(rays.views), slices, part, rows);
                            backProject(rays, rows, to + first);
                        } else {
                            project(rays, from + first, rows);
                            filter.applyAdjoint(rows, std::ssize(rays.views), slices, part, to);
                        }
                    });
    }
}

DataContainer<float> detail::fbpWithin(const Projector& projector, const DataContainer<float>& lines, Filter kind,
                                       const Box& box) {
    const Shape& whole = projector.domain().shape();
    if (const Place place(projector.device()); place.holds(lines.data())) {
        if (circularBeam(projector.geometry()) == nullptr)
            return fbpWithin(projector, place.fetched(lines), kind, box);
        DataContainer<float> volume(projector.domain());
        applyMap(*fbpMap(place, projector, {kind, fasterAlgorithm(projector)}), projector, {projector.device(), true},
                 lines.data(), volume.data());
        return cutOut(std::move(volume), box);
    }
    // The Fourier method needs some room.
    const Box wide = widened(box, std::min(box.y.size(), box.x.size()) < 32 ? 32 : 0, whole[2]);
    if (wide.y.size() * wide.x.size() == whole[1] * whole[2] || hasMachine(projector.device()) ||
        circularBeam(projector.geometry()) == nullptr || !allFinite(lines))
        return cutOut(fbp(projector, lines, {kind}), box);

    DataContainer<float> volume({whole[0], wide.y.size(), wide.x.size()});
    if (!std::holds_alternative<ParallelBeam>(projector.geometry())) {
        feldkamp(FeldkampPlan(projector, kind, wide), lines.data(), volume.data());
    } else if (fasterAlgorithm(projector) == FbpAlgorithm::Fourier) {
        FourierPlan plan(weightedRays(projector), RampFilter(lines.shape(2), kind));
        plan.aimAt(raysWithin(plan.rays, wide));
        fourierFbp(plan, lines.data(), volume.data());
    } else {
        forEachPart(projector, raysWithin(weightedRays(projector), wide), kind,
                    [&](const RampFilter& filter, const ParallelRays& rays, Index slices, Range part, float* rows) {
                        filter.apply(lines.data(), std::ssize(rays.views), slices, part, rows);
                        backProject(rays, rows, &volume(part.begin, 0, 0));
                    });
    }
    return cutOut(std::move(volume), relativeTo(box, wide.y.begin, wide.x.begin));
}

Fbp::Fbp(const Projector& projector, const FbpOptions& options)
    : LinearOperator(projector.range(), projector.domain()), projector_(projector), options_(options) {
    if (options.algorithm == FbpAlgorithm::Fourier)
        fail("Fbp: the operator is always direct; the function fbp has the Fourier algorithm, for parallel beam");
    if (circularBeam(projector.geometry()) == nullptr)
        fail("Fbp: needs a parallel, fan or cone beam, got a VectorBeam; use a solver, or the function fbp");
}

void Fbp::applyImpl(const DataContainer<float>& y, DataContainer<float>& result) const {
    applyFbp(projector_, options_.filter, {projector_.device(), true}, y.data(), result.data());
}

void Fbp::applyAdjointImpl(const DataContainer<float>& x, DataContainer<float>& result) const {
    applyFbp(projector_, options_.filter, {projector_.device(), false}, x.data(), result.data());
}

DataContainer<float> fbp(const Projector& projector, const DataContainer<float>& lineIntegrals,
                         const FbpOptions& options) {
    if (!allFinite(lineIntegrals))
        fail("fbp: the line integrals hold values that are not finite, and one would spoil its whole slice; "
             "LineIntegrals repairs them");
    if (circularBeam(projector.geometry()) == nullptr && options.algorithm != FbpAlgorithm::Fourier)
        return orbitFbp(projector, lineIntegrals, options.filter);
    if (!std::holds_alternative<ParallelBeam>(projector.geometry()))
        return Fbp(projector, options)(lineIntegrals);
    const auto& beam = std::get<ParallelBeam>(projector.geometry());
    ParallelRays rays = weightedRays(projector);
    if (options.algorithm == FbpAlgorithm::Fourier && !fourierIsPossible(projector, rays))
        fail("the Fourier FBP needs voxels of the pixels' size, 32 or more of both, and the axis on the detector");
    const FbpAlgorithm algorithm =
        options.algorithm == FbpAlgorithm::Auto ? fasterAlgorithm(projector) : options.algorithm;
    if (lineIntegrals.shape() != projector.range().shape())
        return Fbp(projector, {options.filter})(lineIntegrals);

    // No GPU has yet been timed on this work, which the CPU does quickly.
    const std::string device = projector.deviceIsAutomatic() ? "cpu" : projector.device();
    DataContainer<float> volume(projector.domain());
    if (algorithm == FbpAlgorithm::Direct)
        applyFbp(projector, options.filter, {device, true}, lineIntegrals.data(), volume.data());
    else if (hasMachine(device))
        applyMap(*fbpMap(Place(device), projector, {options.filter, algorithm}), projector, {device, true},
                 lineIntegrals.data(), volume.data());
    else
        fourierFbp({std::move(rays), RampFilter(beam.columns(), options.filter)}, lineIntegrals.data(), volume.data());
    return volume;
}

FbpAlgorithm parseFbpAlgorithm(const std::string& name) {
    return Names<FbpAlgorithm, 3>{"algorithm", {"auto", "direct", "fourier"}}.parse(name);
}

} // namespace elsa
