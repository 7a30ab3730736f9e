#include "elsa/ml/backend/host/HostLayers.h"
#include "elsa/ml/layers/detail/CustomSpec.h"

namespace elsa::ml::detail {
namespace {

template <class T>
std::vector<DataContainer<T>> views(const Frame& frame, const std::vector<Value>& values) {
    std::vector<DataContainer<T>> containers;
    containers.reserve(values.size());
    for (const Value& value : values)
        containers.push_back(DataContainer<T>::view(frame[value], value.shape));
    return containers;
}

template <class T>
std::vector<DataContainer<T>> zeroedViews(const Frame& frame, const std::vector<Value>& values) {
    auto containers = views<T>(frame, values);
    for (auto& container : containers)
        container.fill(0);
    return containers;
}

/// `result = a + b` in a user's layer replaces the view that it was given. Its values still count.
template <class T>
void collect(const Frame& frame, const std::vector<Value>& values, const std::vector<DataContainer<T>>& results) {
    for (std::size_t i = 0; i < values.size(); ++i)
        if (T* memory = frame[values[i]]; results.at(i).data() != memory)
            DataContainer<T>::view(memory, values[i].shape).assign(results[i]);
}

std::vector<Value> joined(std::vector<Value> first, const std::vector<Value>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

template <class T>
class UserLayer : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        for (const Value& input : op.inputs)
            inputs_.push_back(stream.as(input, plain));
        const std::vector output{stream.tensor(op.outputShape)};
        const auto run = [=, inputs = inputs_](const Frame& frame) {
            auto result = zeroedViews<T>(frame, output);
            op.as<CustomSpec<T>>().layer->forward(
                {views<T>(frame, inputs), views<T>(frame, op.parameters), op.training}, result[0]);
            collect(frame, output, result);
        };
        stream.add({"custom", joined(inputs_, op.parameters), output, false, run, true});
        return output[0];
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const std::vector gradient{stream.as(given, plain)};
        std::vector<Value> ofInputs;
        std::vector<Value> ofParameters = op.parameterGradients;
        ofInputs.reserve(inputs_.size());
        for (const Value& input : inputs_)
            ofInputs.push_back(stream.like(input));
        // The user's code does not know whether its layer is frozen.
        while (ofParameters.size() < op.parameters.size())
            ofParameters.push_back(stream.like(op.parameters[ofParameters.size()]));

        const auto run = [=, inputs = inputs_](const Frame& frame) {
            LayerGradients<T> results{zeroedViews<T>(frame, ofInputs), zeroedViews<T>(frame, ofParameters)};
            op.as<CustomSpec<T>>().layer->backward(
                {views<T>(frame, inputs), views<T>(frame, op.parameters), op.training}, views<T>(frame, gradient)[0],
                results);
            collect(frame, ofInputs, results.inputs);
            collect(frame, ofParameters, results.parameters);
        };
        stream.add({"custom gradient", joined(gradient, joined(inputs_, op.parameters)), joined(ofInputs, ofParameters),
                    false, run, true});
        return ofInputs;
    }

private:
    std::vector<Value> inputs_;
};

} // namespace

template <class T>
BackendLayerPointer<T> makeCustomLayer(const Operation& op) {
    if (op.is<CustomSpec<std::conditional_t<std::is_same_v<T, float>, double, float>>>())
        fail("the custom layer {} and its model must both use float, or both double", op.spec->type());
    return op.is<CustomSpec<T>>() ? std::make_unique<UserLayer<T>>() : nullptr;
}

template BackendLayerPointer<float> makeCustomLayer(const Operation&);
template BackendLayerPointer<double> makeCustomLayer(const Operation&);

} // namespace elsa::ml::detail
