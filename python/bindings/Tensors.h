#pragma once

#include "python/bindings/Casters.h"

namespace elsa::python {

/// Adds the methods of `Model` that use DLPack tensors where they lie, also on a GPU.
void bindTensorCalls(nb::class_<ml::Model<float>>& model);

} // namespace elsa::python
