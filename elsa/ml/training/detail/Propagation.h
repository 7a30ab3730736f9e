#pragma once

// The calls that run a model without changing it.

#include "elsa/ml/training/detail/ModelState.h"

namespace elsa::ml::detail {

template <class T>
struct Propagation {
    static void predict(ModelState<T>& model, const Arrays<T>& inputs, const Arrays<T>& outputs, Index batchSize);
    static DataContainer<T> predictTiled(ModelState<T>& model, const DataContainer<T>& input, const Sizes& tile);
    static Index preferredTile(ModelState<T>& model, const Shape& input);
    static Gradients<T> gradients(ModelState<T>& model, const Batch<T>& batch, PropagationKind mode);
    static Gradients<T> backpropagate(ModelState<T>& model, const Arrays<T>& inputs, const Arrays<T>& outputGradients,
                                      PropagationKind mode);
};

/// Refuses arrays that lack the shapes of the outputs for these inputs.
template <class T>
void requireOutputShapes(const ModelState<T>& model, const Arrays<T>& inputs, const Arrays<T>& arrays,
                         const char* what);

} // namespace elsa::ml::detail
