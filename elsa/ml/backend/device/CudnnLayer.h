#pragma once

#include "elsa/ml/backend/device/DeviceLayer.h"

namespace elsa::ml::detail::device {

/// A layer whose steps are cuDNN's operation graphs, as those of a `DnnlLayer` are oneDNN's primitives. It reaches
/// cuDNN through its queue, so that this library need not link it, and uses our kernels where no engine is offered.
/// Tensors are stored in float, whatever the precision, so `T` is float.
template <class T>
class CudnnLayer : public DeviceLayer {
public:
    using DeviceLayer::DeviceLayer;

protected:
    /// Whether cuDNN has an engine for a forward pass and, if a backward stream follows, for its backward pass too.
    template <class P>
    static bool offers(const Steps& steps, const Operation& op, P pass) {
        const bool forward = steps.queue.engine(pass) != nullptr;
        pass.backward = true;
        return forward && (!op.differentiated || steps.queue.engine(pass));
    }

    /// Appends the step of a pass that has an engine. `arrays` are in the pass's order, and those at the places
    /// `written` are its results. Returns the first of these.
    static Value addGraph(const Steps& steps, const std::string& name, const Pass& pass,
                          const std::vector<Value>& arrays, const std::vector<Index>& written);
};

extern template class CudnnLayer<float>;

} // namespace elsa::ml::detail::device
