#pragma once

#include "elsa/ml/backend/BackendLayer.h"

namespace elsa::ml::detail {

/// A convolution on our own kernels; null if the operation has another shape. The choice follows from the shape and
/// the instruction set alone, so that runs repeat. These layers fuse `simdCanFuse` activations, mask their inputs'
/// gradients, and take their input in parts if `simdTakesParts`.
BackendLayerPointer<float> makeSimdLayer(const Operation& op);
BackendLayerPointer<float> makeSimdGate(const Operation& op);
BackendLayerPointer<float> makeSimdHalving(const Operation& op);

/// Whether it is a max pooling that halves each axis of this shape.
bool halves(const Operation& op, const Shape& input);

bool simdCanFuse(const Activation& activation);
bool simdTakesParts(const Operation& op, const std::vector<Value>& parts);
bool simdMasks(const Operation& op);

} // namespace elsa::ml::detail
