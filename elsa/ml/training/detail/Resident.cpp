#include "elsa/ml/training/detail/Resident.h"

#include "elsa/ml/backend/device/Queue.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/training/detail/Batches.h"
#include "elsa/ml/training/detail/Loop.h"
#include "elsa/ml/training/detail/Propagation.h"

namespace elsa::ml::detail {
namespace {

device::Queue& afterOthers(ModelState<float>& model) {
    device::Queue& queue = *model.network.backend().queue();
    queue.followOthers();
    return queue;
}

} // namespace

bool residesOn(ModelState<float>& model, std::optional<int> gpu) {
    return model.network.backend().queue() != nullptr && gpuOf(model.network.device()) == gpu;
}

void predictResident(ModelState<float>& model, const Arrays<float>& inputs, const Arrays<float>& outputs) {
    requireOutputShapes(model, inputs, outputs, "output array");
    afterOthers(model);
    model.network.run(
        {shapesOf(inputs)},
        {.inputs = pointersOf<const float*>(inputs), .outputs = pointersOf<float*>(outputs), .resident = true},
        model.stepState(), false);
}

double trainResident(ModelState<float>& model, const Batch<float>& batch) {
    model.compiled("trainOnBatch");
    device::Queue& queue = afterOthers(model);
    // Labels and probabilities are checked on the host.
    Batch<float> checked = batch;
    if (std::ranges::any_of(model.network.settings().losses, limitsTargets)) {
        std::vector<DataContainer<float>> copies = arraysIn<float>(model.staging, shapesOf(batch.targets));
        for (std::size_t i = 0; i < copies.size(); ++i)
            queue.copyOut(copies[i].data(), reinterpret_cast<const std::byte*>(batch.targets[i].data()),
                          copies[i].size() * sizeof(float));
        checked.targets = copies;
    }
    requireBatch(model, checked);
    return Loop<float>::step(model, batch, true);
}

void backpropagateResident(ModelState<float>& model, const Arrays<float>& inputs, const Arrays<float>& outputGradients,
                           const Arrays<float>& inputGradients) {
    requireOutputShapes(model, inputs, outputGradients, "output gradient");
    if (shapesOf(inputGradients) != shapesOf(inputs))
        fail<ShapeError>("the inputs' gradients must have the shapes of the inputs");
    afterOthers(model);
    model.network.run({.inputs = shapesOf(inputs), .backward = true, .inputGradients = true},
                      {.inputs = pointersOf<const float*>(inputs),
                       .outputGradients = pointersOf<const float*>(outputGradients),
                       .inputGradients = pointersOf<float*>(inputGradients),
                       .resident = true},
                      model.stepState(), false);
}

} // namespace elsa::ml::detail
