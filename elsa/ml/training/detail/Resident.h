#pragma once

// Calls on arrays that lie in the memory of the model's GPU, such as another library's tensors. Only their shapes are
// read here. Each call waits for the GPU's default stream, and returns once its results are written.

#include "elsa/ml/training/detail/ModelState.h"

namespace elsa::ml::detail {

/// Whether the model's device has that GPU's memory as its own. Without a GPU, it is the host's, as for "emulated".
bool residesOn(ModelState<float>& model, std::optional<int> gpu);

void predictResident(ModelState<float>& model, const Arrays<float>& inputs, const Arrays<float>& outputs);
double trainResident(ModelState<float>& model, const Batch<float>& batch);
/// As `Model::backpropagate` in inference mode, for the inputs alone.
void backpropagateResident(ModelState<float>& model, const Arrays<float>& inputs, const Arrays<float>& outputGradients,
                           const Arrays<float>& inputGradients);

} // namespace elsa::ml::detail
