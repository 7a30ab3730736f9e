#include "elsa/projectors/detail/FourierProjector.h"

#include "elsa/projectors/detail/FourierFbp.h"

namespace elsa::detail {
namespace {

ParallelRays raysThroughVoxels(const Projector& projector) {
    ParallelRays rays = raysOf(projector);
    for (ParallelView& view : rays.views)
        view.height = projector.voxelSize();
    return rays;
}

class FourierProjector : public LinearOperator<float> {
public:
    explicit FourierProjector(const Projector& projector)
        : LinearOperator(projector.domain(), projector.range()), plan_(raysThroughVoxels(projector)) {}

protected:
    void applyImpl(const DataContainer<float>& x, DataContainer<float>& result) const override {
        fourierProject(plan_, x.data(), result.data());
    }
    void applyAdjointImpl(const DataContainer<float>& y, DataContainer<float>& result) const override {
        fourierFbp(plan_, y.data(), result.data());
    }

private:
    FourierPlan plan_;
};

} // namespace

std::unique_ptr<LinearOperator<float>> fourierPair(const Projector& projector) {
    return std::make_unique<FourierProjector>(projector);
}

bool fourierPairIsFaster(const Projector& projector) {
    return fasterAlgorithm(projector) == FbpAlgorithm::Fourier &&
           std::min(projector.range().shape()[0], projector.domain().shape().back()) >= 256;
}

std::unique_ptr<LinearOperator<float>> fasterPair(const Projector& projector) {
    return fourierPairIsFaster(projector) ? fourierPair(projector) : std::make_unique<Projector>(projector);
}

} // namespace elsa::detail
