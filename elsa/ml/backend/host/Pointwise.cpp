#include "elsa/ml/backend/host/HostLayers.h"
#include "elsa/ml/layers/detail/ActivationSpecs.h"
#include "elsa/ml/layers/detail/DropoutSpec.h"
#include "elsa/ml/layers/detail/MergeSpecs.h"
#include "elsa/ml/maths/StepState.h"

namespace elsa::ml::detail {
namespace {

/// Calls `visit(offset, sample, channel, point)` for every element, in the order of memory.
template <class F>
void forEachElement(const Layout& layout, const F& visit) {
    const auto part = [&](Range rows) {
        const Index blocks = layout.channels / layout.block;
        for (Index row = rows.begin; row < rows.end;) {
            const Index plane = row / layout.points;
            const Index sample = plane / blocks;
            const Index first = plane % blocks * layout.block;
            for (Index point = row % layout.points; point < layout.points && row < rows.end; ++point, ++row)
                for (Index c = 0; c < layout.block; ++c)
                    visit(row * layout.block + c, sample, first + c, point);
        }
    };
    parallelFor(layout.size() / layout.block, part, cheapGrain / layout.block);
}

/// The format of the last input: in a residual network, the one that the layers in between have chosen.
Index commonBlock(const Operation& op) {
    return op.inputs.back().block;
}

template <class T>
class WeightedSum : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const auto& spec = op.as<WeightedSumSpec>();
        Value sum = scaled(stream, stream.as(op.inputs[0], commonBlock(op)), spec.factor(0));
        for (std::size_t i = 1; i < op.inputs.size(); ++i)
            sum = addPointwise<T>(stream, "sum", sum, stream.as(op.inputs[i], sum.block), stream.like(sum),
                                  [factor = static_cast<T>(spec.factor(i))](T a, T b) { return a + factor * b; });
        return sum;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        std::vector<Value> gradients(op.inputs.size());
        for (std::size_t i = 0; i < gradients.size(); ++i)
            if (op.wantsGradient[i])
                gradients[i] = scaled(stream, gradient, op.as<WeightedSumSpec>().factor(i));
        return gradients;
    }

private:
    static Value scaled(Stream& stream, const Value& value, double factor) {
        if (factor == 1)
            return value;
        return addPointwise<T>(stream, "scale", value, value, stream.like(value),
                               [f = static_cast<T>(factor)](T x, T /*same*/) { return f * x; });
    }
};

template <class T>
class Product : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        return product(stream, op, op.inputs[0], op.inputs[1]);
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        return {op.wantsGradient[0] ? product(stream, op, gradient, op.inputs[1]) : Value{},
                op.wantsGradient[1] ? product(stream, op, gradient, op.inputs[0]) : Value{}};
    }

private:
    static Value product(Stream& stream, const Operation& op, const Value& a, const Value& b) {
        const Value first = stream.as(a, commonBlock(op));
        const Value second = stream.as(b, commonBlock(op));
        return addPointwise<T>(stream, "multiply", first, second, stream.like(first), [](T x, T y) { return x * y; });
    }
};

/// Backward draws the mask again, so none is stored.
template <class T>
class Drop : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        return masked(stream, op, op.inputs[0]);
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        return {masked(stream, op, gradient)};
    }

private:
    static Value masked(Stream& stream, const Operation& op, const Value& input) {
        const double rate = op.as<DropoutSpec>().rate;
        if (!op.training || rate == 0)
            return input;
        Value output = stream.like(input);
        const auto run = [=, node = op.node, stateValue = stream.state, layout = input.layout()](const Frame& frame) {
            const StepState* state = frame[stateValue];
            const DropoutMask<T> mask(*state, node, rate);
            const T* x = frame[input];
            T* y = frame[output];
            forEachElement(layout, [&](Index i, Index sample, Index channel, Index point) {
                y[i] = x[i] * mask(sample, channel * layout.points + point);
            });
        };
        stream.add({"dropout", {input, stream.state}, {output}, true, run});
        return output;
    }
};

template <class T>
class LearnedRelu : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override { return gated(stream, op, op.inputs[0]); }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const Value input = op.inputs[0];
        const Value gradient = stream.as(given, input.block);
        if (const Value result = op.parameterGradient(0)) {
            const auto run = [=, layout = input.layout()](const Frame& frame) {
                const T* x = frame[input];
                const T* g = frame[gradient];
                T* slopes = frame[result];
                parallelFor(layout.channels, [&](Range channels) {
                    for (Index c = channels.begin; c < channels.end; ++c) {
                        double sum = 0;
                        for (Index n = 0; n < layout.batch; ++n)
                            for (Index p = 0, i = layout.offset(n, c, 0); p < layout.points; ++p, i += layout.block)
                                sum += std::min<T>(x[i], 0) * g[i];
                        slopes[c] = static_cast<T>(sum);
                    }
                });
            };
            stream.add({"prelu weight gradient", {input, gradient}, {result}, false, run});
        }
        return {op.wantsGradient[0] ? gated(stream, op, gradient) : Value{}};
    }

private:
    /// `value`, times the channel's slope wherever the layer's input is not positive.
    static Value gated(Stream& stream, const Operation& op, const Value& value) {
        Value result = stream.like(value);
        const auto run = [=, input = op.inputs[0], weight = op.parameters[0]](const Frame& frame) {
            const T* x = frame[input];
            const T* v = frame[value];
            const T* slopes = frame[weight];
            T* y = frame[result];
            forEachElement(input.layout(), [&](Index i, Index /*sample*/, Index channel, Index /*point*/) {
                y[i] = x[i] > 0 ? v[i] : slopes[channel] * v[i];
            });
        };
        stream.add({"prelu", {value, op.inputs[0], op.parameters[0]}, {result}, true, run});
        return result;
    }
};

} // namespace

template <class T>
BackendLayerPointer<T> makePointwiseLayer(const Operation& op) {
    if (op.is<WeightedSumSpec>())
        return std::make_unique<WeightedSum<T>>();
    if (op.is<MultiplySpec>())
        return std::make_unique<Product<T>>();
    if (op.is<DropoutSpec>())
        return std::make_unique<Drop<T>>();
    if (op.is<PReluSpec>())
        return std::make_unique<LearnedRelu<T>>();
    return nullptr;
}

template BackendLayerPointer<float> makePointwiseLayer(const Operation&);
template BackendLayerPointer<double> makePointwiseLayer(const Operation&);

} // namespace elsa::ml::detail
