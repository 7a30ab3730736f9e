#include "elsa/projectors/Fbp.h"

#include "elsa/geometry/detail/Angles.h"
#include "elsa/projectors/detail/ParallelRays.h"
#include "elsa/projectors/detail/RampFilter.h"

namespace elsa {
namespace {

using namespace detail;

/// Calls `work(filter, rays, slices, part, rows)` for a few slices at a time. The rays end on the filter's extended
/// rows and carry the views' weights, and `rows` has room for those.
template <class F>
void forEachPart(const Projector& projector, Filter kind, const F& work) {
    const auto& beam = std::get<ParallelBeam>(projector.geometry());
    const RampFilter filter(beam.columns(), kind);
    const std::vector<double> weights = viewWeights(beam.angles());
    ParallelRays rays = raysOf(projector);
    rays.columns = filter.extended();
    for (std::size_t view = 0; view < weights.size(); ++view) {
        rays.views[view].origin += filter.margin();
        rays.views[view].height = weights[view] / beam.pixelSize();
    }

    const Index slices = rays.slices;
    const Index atOnce = std::min<Index>(slices, 8);
    DataContainer<float> rows({beam.views(), atOnce, rays.columns});
    for (Index first = 0; first < slices; first += atOnce) {
        rays.slices = std::min(atOnce, slices - first);
        work(filter, rays, slices, Range{first, first + rays.slices}, rows.data());
    }
}

} // namespace

Fbp::Fbp(const Projector& projector, const FbpOptions& options)
    : LinearOperator(projector.range(), projector.domain()), projector_(projector), options_(options) {}

void Fbp::applyImpl(const DataContainer<float>& y, DataContainer<float>& result) const {
    forEachPart(projector_, options_.filter,
                [&](const RampFilter& filter, const ParallelRays& rays, Index slices, Range part, float* rows) {
                    filter.apply(y.data(), y.shape(0), slices, part, rows);
                    backProject(rays, rows, &result[part.begin * rays.height * rays.width]);
                });
}

void Fbp::applyAdjointImpl(const DataContainer<float>& x, DataContainer<float>& result) const {
    forEachPart(projector_, options_.filter,
                [&](const RampFilter& filter, const ParallelRays& rays, Index slices, Range part, float* rows) {
                    project(rays, &x[part.begin * rays.height * rays.width], rows);
                    filter.applyAdjoint(rows, result.shape(0), slices, part, result.data());
                });
}

DataContainer<float> fbp(const Projector& projector, const DataContainer<float>& lineIntegrals,
                         const FbpOptions& options) {
    return Fbp(projector, options)(lineIntegrals);
}

} // namespace elsa
