#include "elsa/ml/backend/host/HostLayers.h"

#include "elsa/ml/backend/host/Operator.h"

namespace elsa::ml::detail {

template <class T>
BackendLayerPointer<T> makeHostLayer(const Operation& op) {
    for (const auto make : {makePointwiseLayer<T>, makeCopyingLayer<T>, makeNormalizationLayer<T>, makeCustomLayer<T>})
        if (auto layer = make(op))
            return layer;
    return makeOperatorLayer<T>(op);
}

template BackendLayerPointer<float> makeHostLayer(const Operation&);
template BackendLayerPointer<double> makeHostLayer(const Operation&);

} // namespace elsa::ml::detail
