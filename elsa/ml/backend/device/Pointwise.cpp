#include "elsa/ml/backend/device/DeviceLayer.h"
#include "elsa/ml/layers/detail/ActivationSpecs.h"
#include "elsa/ml/layers/detail/DropoutSpec.h"
#include "elsa/ml/layers/detail/MergeSpecs.h"

namespace elsa::ml::detail::device {
namespace {

class Function : public DeviceLayer {
public:
    using DeviceLayer::DeviceLayer;

private:
    Value forward(const Steps& steps, const Operation& op) override {
        return steps.activate(op.inputs[0], {}, op.as<ActivationSpec>().activation);
    }

    std::vector<Value> backward(const Steps& steps, const Operation& op, const Value& given) override {
        const ActivationFunction<float> function(op.as<ActivationSpec>().activation);
        const Value known = slopeFollowsFromOutput(function.kind) ? op.output : op.inputs[0];
        const Value gradient = steps.stream.as(given, known.block);
        const Value result = steps.stream.like(gradient);
        steps.each("activation gradient", {gradient, known}, {result}, true, result.size(),
                   [=](const Frame& f) { return ActivationGradient{function, f[known], f[gradient], f[result]}; });
        return {result};
    }
};

class LearnedRelu : public DeviceLayer {
public:
    using DeviceLayer::DeviceLayer;

private:
    Value forward(const Steps& steps, const Operation& op) override { return gated(steps, op, op.inputs[0]); }

    std::vector<Value> backward(const Steps& steps, const Operation& op, const Value& gradient) override {
        steps.channelSums(steps.channelsLast(gradient), steps.channelsLast(op.inputs[0]), op.parameterGradient(0));
        return {op.wantsGradient[0] ? gated(steps, op, gradient) : Value{}};
    }

    static Value gated(const Steps& steps, const Operation& op, const Value& given) {
        const Value x = steps.channelsLast(op.inputs[0]);
        const Value value = steps.channelsLast(given);
        const Value slopes = op.parameters[0];
        Value result = steps.stream.like(value);
        steps.each("prelu", {value, x, slopes}, {result}, true, x.size(),
                   [=](const Frame& f) { return Gate{f[x], f[value], f[slopes], x.shape[1], f[result]}; });
        return result;
    }
};

class Softmax : public DeviceLayer {
public:
    using DeviceLayer::DeviceLayer;

private:
    Value forward(const Steps& steps, const Operation& op) override {
        const Value x = steps.channelsLast(op.inputs[0]);
        Value y = steps.stream.like(x);
        steps.each("softmax", {x}, {y}, true, x.size() / x.shape[1],
                   [=](const Frame& f) { return NormalizeExponentials{f[x], x.shape[1], f[y]}; });
        return y;
    }

    std::vector<Value> backward(const Steps& steps, const Operation& op, const Value& given) override {
        const Value y = op.output;
        const Value gradient = steps.channelsLast(given);
        const Value result = steps.stream.like(gradient);
        steps.each("softmax gradient", {gradient, y}, {result}, true, y.size() / y.shape[1],
                   [=](const Frame& f) { return SoftmaxGradient{f[y], f[gradient], y.shape[1], f[result]}; });
        return {result};
    }
};

class WeightedSum : public DeviceLayer {
public:
    using DeviceLayer::DeviceLayer;

private:
    Value forward(const Steps& steps, const Operation& op) override {
        const auto& spec = op.as<WeightedSumSpec>();
        if (op.inputs.size() == 1)
            return scaled(steps, op.inputs[0], spec.factor(0));
        Value sum = steps.stream.as(op.inputs[0], op.inputs.back().block);
        for (std::size_t i = 1; i < op.inputs.size(); ++i) {
            const Value term = steps.stream.as(op.inputs[i], sum.block);
            sum = steps.addScaled(i == 1 ? spec.factor(0) : 1, sum, spec.factor(i), term, steps.stream.like(sum));
        }
        return sum;
    }

    std::vector<Value> backward(const Steps& steps, const Operation& op, const Value& gradient) override {
        std::vector<Value> gradients(op.inputs.size());
        for (std::size_t i = 0; i < gradients.size(); ++i)
            if (op.wantsGradient[i])
                gradients[i] = scaled(steps, gradient, op.as<WeightedSumSpec>().factor(i));
        return gradients;
    }

    static Value scaled(const Steps& steps, const Value& value, double factor) {
        return factor == 1 ? value : steps.addScaled(factor, value, 0, {}, steps.stream.like(value));
    }
};

class Multiplication : public DeviceLayer {
public:
    using DeviceLayer::DeviceLayer;

private:
    Value forward(const Steps& steps, const Operation& op) override {
        return product(steps, op.inputs[0], op.inputs[1]);
    }

    std::vector<Value> backward(const Steps& steps, const Operation& op, const Value& gradient) override {
        return {op.wantsGradient[0] ? product(steps, gradient, op.inputs[1]) : Value{},
                op.wantsGradient[1] ? product(steps, gradient, op.inputs[0]) : Value{}};
    }

    static Value product(const Steps& steps, const Value& first, const Value& b) {
        const Value a = steps.stream.as(first, b.block);
        Value result = steps.stream.like(a);
        steps.each("multiply", {a, b}, {result}, true, a.size(),
                   [=](const Frame& f) { return MultiplyElements{f[a], f[b], f[result]}; });
        return result;
    }
};

/// Backward draws the mask again, so none is stored.
class Dropout : public DeviceLayer {
public:
    using DeviceLayer::DeviceLayer;

private:
    Value forward(const Steps& steps, const Operation& op) override { return masked(steps, op, op.inputs[0]); }

    std::vector<Value> backward(const Steps& steps, const Operation& op, const Value& gradient) override {
        return {masked(steps, op, gradient)};
    }

    static Value masked(const Steps& steps, const Operation& op, const Value& x) {
        const double rate = op.as<DropoutSpec>().rate;
        if (!op.training || rate == 0)
            return x;
        const Value state = steps.stream.state;
        Value y = steps.stream.like(x);
        steps.each("dropout", {x, state}, {y}, true, x.size(),
                   [=, node = op.node](const Frame& f) { return Drop{x.layout(), f[state], node, rate, f[x], f[y]}; });
        return y;
    }
};

} // namespace

BackendLayerPointer<float> makePointwise(Queue& queue, const Operation& op) {
    if (op.is<ActivationSpec>())
        return std::make_unique<Function>(queue);
    if (op.is<PReluSpec>())
        return std::make_unique<LearnedRelu>(queue);
    if (op.is<SoftmaxSpec>())
        return std::make_unique<Softmax>(queue);
    if (op.is<WeightedSumSpec>())
        return std::make_unique<WeightedSum>(queue);
    if (op.is<MultiplySpec>())
        return std::make_unique<Multiplication>(queue);
    return op.is<DropoutSpec>() ? std::make_unique<Dropout>(queue) : nullptr;
}

} // namespace elsa::ml::detail::device
