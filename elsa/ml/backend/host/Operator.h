#pragma once

#include "elsa/ml/backend/BackendLayer.h"

namespace elsa::ml::detail {

/// A device with memory of its own, and how to wait until it has written an array.
struct OperatorDevice {
    std::string name;
    std::function<void(const float* array)> waitFor;
};

/// Null for an operation that is no `OperatorSpec`. If the operator runs on the device, its arrays stay there.
template <class T>
BackendLayerPointer<T> makeOperatorLayer(const Operation& op, const OperatorDevice& device = {});

} // namespace elsa::ml::detail
