#include "python/bindings/Tensors.h"

#include "elsa/core/detail/Text.h"
#include "elsa/ml/training/detail/Resident.h"
#include "python/bindings/ModelInUse.h"

namespace elsa::python {
namespace {

using Network = ml::Model<float>;
using Data = ml::Arrays<float>;

/// Views of one tensor or of a list, if all are contiguous float32 in memory that `accepts`. None is no tensor.
template <class Element, class Accepts>
std::optional<Data> viewsOf(nb::handle given, const Accepts& accepts) {
    using Tensor = nb::ndarray<Element, nb::c_contig>;
    const bool listed = nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given);
    Data views;
    for (const nb::handle entry : listed ? nb::tuple(given) : given.is_none() ? nb::tuple() : nb::make_tuple(given)) {
        Tensor tensor;
        if (!nb::try_cast(entry, tensor, false) ||
            reinterpret_cast<std::uintptr_t>(tensor.data()) % alignof(float) != 0)
            return {};
        const bool onGpu = tensor.device_type() == nb::device::cuda::value;
        if ((!onGpu && tensor.device_type() != nb::device::cpu::value) ||
            !accepts(onGpu ? std::optional(tensor.device_id()) : std::nullopt))
            return {};
        views.add(Array::view(const_cast<float*>(tensor.data()),
                              Shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()),
                              std::make_shared<Tensor>(tensor)));
    }
    return views;
}

template <class Element = const float>
std::optional<Data> resident(Network& model, nb::handle given) {
    return viewsOf<Element>(given, [&](std::optional<int> gpu) { return ml::detail::residesOn(model.state(), gpu); });
}

Data onHost(nb::handle given) {
    Data arrays;
    if (!nb::try_cast(given, arrays))
        throw nb::type_error("expected an array of real numbers, or a list of such arrays");
    return arrays;
}

double trainOnBatch(Network& self, nb::handle inputs, nb::handle targets, nb::handle weights) {
    const auto x = resident(self, inputs);
    const auto y = x ? resident(self, targets) : std::nullopt;
    const auto w = y ? resident(self, weights) : std::nullopt;
    const ml::Batch<float> batch =
        w ? ml::Batch<float>{*x, *y, *w} : ml::Batch<float>{onHost(inputs), onHost(targets), onHost(weights)};
    const ModelInUse use(self);
    return w ? ml::detail::trainResident(self.state(), batch)
             : self.trainOnBatch(batch.inputs, batch.targets, batch.weights);
}

/// False, with nothing done, unless all tensors lie on the model's device.
bool predictInPlace(Network& self, nb::handle inputs, nb::handle outputs) {
    const auto x = resident(self, inputs);
    const auto y = resident<float>(self, outputs);
    if (!x || !y)
        return false;
    const ModelInUse use(self);
    ml::detail::predictResident(self.state(), *x, *y);
    return true;
}

bool backpropagateInPlace(Network& self, nb::handle inputs, nb::handle outputGradients, nb::handle inputGradients) {
    const auto x = resident(self, inputs);
    const auto given = resident(self, outputGradients);
    const auto result = resident<float>(self, inputGradients);
    if (!x || !given || !result)
        return false;
    const ModelInUse use(self);
    ml::detail::backpropagateResident(self.state(), *x, *given, *result);
    return true;
}

void predictInto(Network& self, nb::handle inputs, nb::handle outputs, Index batchSize) {
    if (predictInPlace(self, inputs, outputs))
        return;
    const auto y = viewsOf<float>(outputs, [](std::optional<int> gpu) { return !gpu; });
    if (!y)
        detail::fail("predict_into: outputs must be writable, contiguous float32, either on the host or with the "
                     "inputs on the model's device '{}'",
                     self.device());
    const Data x = onHost(inputs);
    const ModelInUse use(self);
    self.predictInto(x, *y, batchSize);
}

} // namespace

void bindTensorCalls(nb::class_<Network>& model) {
    model
        .def("train_on_batch", trainOnBatch, "inputs"_a, "targets"_a, "weights"_a = nb::none(),
             "One step. Returns the loss before it. Tensors on the model's GPU are used where they lie.")
        .def("predict_into", predictInto, "inputs"_a, "outputs"_a, "batch_size"_a = 32,
             "Writes into arrays or tensors of the right shapes. Those on the model's GPU are used where they lie, as "
             "one batch.")
        .def("_predict_in_place", predictInPlace)
        .def("_backpropagate_in_place", backpropagateInPlace);
}

} // namespace elsa::python
