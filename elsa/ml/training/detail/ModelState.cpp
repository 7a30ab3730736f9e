#include "elsa/ml/training/detail/ModelState.h"

#include "elsa/core/detail/Text.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/training/detail/Rules.h"

namespace elsa::ml::detail {

template <class T>
ModelState<T>::ModelState(Graph graph, const ModelOptions& options)
    : network(std::move(graph), openDevice<T>(options.device, options.precision),
              {.fuse = options.fuse, .winograd = options.winograd}),
      seed(options.seed), precision(options.precision) {}

template <class T>
std::unique_ptr<Network<T>> ModelState<T>::replicaOn(const std::string& device) const {
    return std::make_unique<Network<T>>(graph(), openDevice<T>(device, precision), network.settings());
}

template <class T>
void ModelState<T>::initialize() {
    // Steps key their own draws from 0 upwards.
    Random random = Random(seed).fork(-1);
    for (const Graph::Layer& layer : graph().layers)
        for (std::size_t i = 0; i < layer.slots.size(); ++i) {
            const Parameter& parameter = layer.slots[i].parameter;
            const std::uint64_t key = random.bits();
            const std::vector<double> values = layer.inheritance
                                                   ? layer.inheritance->values[i]
                                                   : parameter.initializer.draw(parameter.shape, parameter.fan, key);
            write(layer.slots[i], std::vector<T>(values.begin(), values.end()).data());
        }
}

template <class T>
void ModelState<T>::compile(Training chosen) {
    if (chosen.losses.size() != graph().outputs.size())
        fail("compile: the model has {} output(s), got {} losses", graph().outputs.size(), chosen.losses.size());
    std::vector<LossRule> rules;
    rules.reserve(chosen.losses.size());
    for (const Loss& loss : chosen.losses)
        rules.push_back(ruleOf(loss));
    network.setObjective(std::move(rules), ruleOf(chosen.optimizer));
    training = std::move(chosen);
}

template <class T>
Training& ModelState<T>::compiled(const char* caller) {
    if (!training)
        fail("{}: the model has no loss and no optimizer yet; call compile first", caller);
    return *training;
}

template <class T>
DataContainer<T> ModelState<T>::read(const Slot& slot, Storage storage) {
    DataContainer<T> values(slot.parameter.shape);
    network.read(storage, {slot.offset, slot.offset + slot.size}, values.data());
    return values;
}

template <class T>
void ModelState<T>::write(const Slot& slot, const T* values) {
    network.write(storageOf(slot), {slot.offset, slot.offset + slot.size}, values);
}

template <class T>
std::vector<Shape> ModelState<T>::outputShapes(const std::vector<Shape>& inputs) const {
    return select(graph().inferShapes(inputs), graph().outputs);
}

template struct ModelState<float>;
template struct ModelState<double>;

} // namespace elsa::ml::detail
