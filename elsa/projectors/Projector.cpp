#include "elsa/projectors/Projector.h"

#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/projectors/detail/DeviceRays.h"

namespace elsa {
namespace {

using namespace detail;

DataDescriptor domainOf(const ParallelBeam& beam, const Shape& shape, const ProjectorOptions& options) {
    if (shape.size() < 2 || shape.size() > 3 || elementCount(shape) == 0 || std::ranges::max(shape) > maxLength)
        fail<ShapeError>("Projector: expected the shape (y, x) or (z, y, x), with sizes from 1 to {}, got {}",
                         maxLength, toString(shape));
    const double voxel = requireWithin("the voxel size", options.voxelSize.value_or(beam.pixelSize()),
                                       beam.pixelSize() / 1000, beam.pixelSize() * 1000);
    std::vector spacing(shape.size(), voxel);
    if (shape.size() == 3)
        spacing[0] = beam.pixelSize();
    return {shape, spacing};
}

DataDescriptor rangeOf(const ParallelBeam& beam, const Shape& shape) {
    if (shape.size() != 3)
        return {{beam.views(), beam.columns()}, {1, beam.pixelSize()}};
    return {{beam.views(), shape[0], beam.columns()}, {1, beam.pixelSize(), beam.pixelSize()}};
}

/// Joseph's method steps along the image axis nearer to the ray, and interpolates linearly along the other.
ParallelRays josephRays(const Projector& projector) {
    ParallelRays rays = raysOf(projector);
    const double ratio = projector.voxelSize() / std::get<ParallelBeam>(projector.geometry()).pixelSize();
    for (ParallelView& view : rays.views) {
        view.width = std::max(std::abs(view.dx), std::abs(view.dy));
        view.height = projector.voxelSize() * ratio / view.width;
    }
    return rays;
}

} // namespace

ParallelRays detail::raysOf(const Projector& projector) {
    const auto& beam = std::get<ParallelBeam>(projector.geometry());
    const Shape& shape = projector.domain().shape();
    ParallelRays rays{{}, beam.columns(), shape.size() == 3 ? shape[0] : 1, shape[shape.size() - 2], shape.back()};
    const double ratio = projector.voxelSize() / beam.pixelSize();
    for (const double angle : beam.angles()) {
        const double dx = ratio * std::cos(angle);
        const double dy = -ratio * std::sin(angle);
        rays.views.push_back({beam.center() - (dx * (rays.width - 1) + dy * (rays.height - 1)) / 2, dx, dy});
    }
    return rays;
}

RayJob detail::projectorJob(const Projector& projector, bool toVolume) {
    return {josephRays(projector), toVolume, projector.range().shape().back()};
}

Projector::Projector(const Geometry& geometry, const Shape& shape, const ProjectorOptions& options)
    : LinearOperator(domainOf(std::get<ParallelBeam>(geometry), shape, options),
                     rangeOf(std::get<ParallelBeam>(geometry), shape)),
      geometry_(geometry), device_(projectorDevice(options.device)) {}

void Projector::applyImpl(const DataContainer<float>& x, DataContainer<float>& result) const {
    if (runsRayJobs(device_))
        runRayJob(device_, projectorJob(*this, false), x.data(), result.data());
    else
        project(josephRays(*this), x.data(), result.data());
}

void Projector::applyAdjointImpl(const DataContainer<float>& y, DataContainer<float>& result) const {
    if (runsRayJobs(device_))
        runRayJob(device_, projectorJob(*this, true), y.data(), result.data());
    else
        backProject(josephRays(*this), y.data(), result.data());
}

} // namespace elsa
