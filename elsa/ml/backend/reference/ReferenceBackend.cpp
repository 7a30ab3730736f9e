#include "elsa/ml/backend/host/HostBackend.h"
#include "elsa/ml/backend/host/HostLayers.h"
#include "elsa/ml/backend/reference/PointKernels.h"
#include "elsa/ml/backend/reference/WindowKernels.h"

namespace elsa::ml::detail {
namespace {

template <class T>
class ReferenceBackend : public HostBackend<T> {
public:
    std::string name() const override { return "reference"; }
    BackendLayerPointer<T> makeLayer(const Operation& op) override { return makeReferenceLayer<T>(op); }
    bool canFuse(const Operation& /*op*/, const Activation& /*activation*/) const override { return false; }
};

} // namespace

template <class T>
BackendLayerPointer<T> makeReferenceLayer(const Operation& op) {
    if (op.is<ConvolutionSpec>() || op.is<DenseSpec>())
        return std::make_unique<ReferenceLayer<T, reference::Convolution<T>>>();
    if (op.is<PoolingSpec>())
        return std::make_unique<ReferenceLayer<T, reference::Pooling<T>>>();
    if (op.is<ActivationSpec>())
        return std::make_unique<ReferenceLayer<T, reference::Pointwise<T>>>();
    if (op.is<SoftmaxSpec>())
        return std::make_unique<ReferenceLayer<T, reference::Softmax<T>>>();
    if (op.is<UpSamplingSpec>())
        return std::make_unique<ReferenceLayer<T, reference::UpSampling<T>>>();
    return makeHostLayer<T>(op);
}

template <class T>
std::unique_ptr<Backend<T>> makeReferenceBackend() {
    return std::make_unique<ReferenceBackend<T>>();
}

template BackendLayerPointer<float> makeReferenceLayer(const Operation&);
template std::unique_ptr<Backend<float>> makeReferenceBackend();
template std::unique_ptr<Backend<double>> makeReferenceBackend();

} // namespace elsa::ml::detail
