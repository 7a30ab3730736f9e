#include "elsa/ml/backend/device/CudnnLayer.h"
#include "elsa/ml/layers/detail/NormalizationSpecs.h"

namespace elsa::ml::detail::device {
namespace {

/// cuDNN serves a batch normalisation that measures. A fixed one is a single pointwise kernel, with its activation.
class CudnnNormalization : public CudnnLayer<float> {
public:
    using CudnnLayer::CudnnLayer;

private:
    /// A `Standardized` before it has addresses.
    struct Kept {
        Standardized operator()(const Frame& f) const { return {sets, epsilon, f[x], f[mean], f[variance], f[scale]}; }
        std::vector<Value> after(const Value& first, const Value& last = {}) const {
            return {first, x, mean, variance, scale, last};
        }

        Sets sets;
        float epsilon;
        Value x, mean, variance, scale;
    };

    Value forward(const Steps& steps, const Operation& op) override {
        const Value x = steps.channelsLast(op.inputs[0]);
        const Sets sets{x.layout(), op.is<BatchNormSpec>() ? 0 : op.as<GroupNormSpec>().groups};
        measures_ = op.training || sets.groups > 0;
        const Value mean = measures_ ? steps.stream.tensor({sets.count()}) : op.statistics[0];
        const Value variance = measures_ ? steps.stream.tensor({sets.count()}) : op.statistics[1];
        kept_ = {sets, static_cast<float>(op.as<NormalizationSpec>().epsilon), x, mean, variance, op.parameters[0]};
        // One value has no variance, and leaves the running statistics alone.
        const bool blends = measures_ && sets.groups == 0 && sets.members() > 1;
        if (blends && offers(steps, op, pass(false)))
            return forwardByEngine(steps, op);
        if (measures_)
            steps.sums("statistics", {x}, {mean, variance}, sets.count(), sets.members(),
                       [=](const Frame& f) { return Moments{sets, f[x], f[mean], f[variance]}; });
        if (blends)
            blend(steps.in(Phase::Update), op);

        Value y = steps.stream.like(x);
        steps.each("normalize", kept_.after(x, op.bias()), {y}, true, x.size(),
                   [y, z = kept_, shift = op.bias(), function = ActivationFunction<float>(op.fused)](const Frame& f) {
                       return Normalize{z(f), f[shift], function, f[y]};
                   });
        return y;
    }

    NormalizationPass pass(bool backward) const { return {Grid::of(kept_.x.shape), kept_.epsilon, backward}; }

    Value forwardByEngine(const Steps& steps, const Operation& op) {
        using enum NormalizationPass::Array;
        const Kept z = kept_;
        const Value inverse = inverseDeviation_ = steps.stream.like(z.mean);
        const Value y = addGraph(steps, "normalize", pass(false),
                                 {z.x, steps.stream.like(z.x), z.scale, op.bias(), z.mean, inverse},
                                 {Output, Mean, InverseDeviation});
        steps.in(Phase::Update).each("variance", {inverse}, {z.variance}, false, inverse.size(), [=](const Frame& f) {
            return VarianceOf{f[inverse], z.epsilon, f[z.variance]};
        });
        blend(steps.in(Phase::Update), op);
        return steps.activate(y, {}, op.fused);
    }

    Value backwardByEngine(const Steps& steps, const Operation& op, const Value& gradient) const {
        using enum NormalizationPass::Array;
        // A layer that measures is not frozen, so its parameters have gradients.
        return addGraph(steps, "normalize gradient", pass(true),
                        {kept_.x, gradient, kept_.scale, op.parameterGradient(1), kept_.mean, inverseDeviation_,
                         steps.stream.like(gradient), op.parameterGradient(0)},
                        {InputGradient, ScaleGradient, Shift});
    }

    void blend(const Steps& steps, const Operation& op) const {
        const auto count = static_cast<double>(kept_.sets.members());
        const auto unbias = static_cast<float>(count / (count - 1));
        const auto momentum = static_cast<float>(op.as<BatchNormSpec>().momentum);
        const Value state = steps.stream.state;
        steps.each("running statistics", {kept_.mean, kept_.variance, state}, op.statistics, false, kept_.sets.count(),
                   [=, z = kept_, running = op.statistics](const Frame& f) {
                       return BlendStatistics{f[state],      momentum,      unbias,       f[z.mean],
                                              f[z.variance], f[running[0]], f[running[1]]};
                   });
    }

    std::vector<Value> backward(const Steps& steps, const Operation& op, const Value& given) override {
        const Kept z = kept_;
        const Value gradient = steps.channelsLast(given);
        if (inverseDeviation_)
            return {backwardByEngine(steps, op, gradient)};
        const Index channels = gradient.shape[1];
        if (const auto& results = op.parameterGradients; !results.empty())
            steps.sums("normalize weight gradient", z.after(gradient), results, channels, gradient.size() / channels,
                       [=](const Frame& f) {
                           return NormalizationWeightSums{z(f), f[gradient], f[results[0]], f[results[1]]};
                       });
        if (!op.wantsGradient[0])
            return {{}};
        const Value parts = measures_ ? steps.stream.tensor({2 * z.sets.count()}) : Value{};
        const Value result = steps.stream.like(gradient);
        const auto make = [=](const Frame& f) { return NormalizationGradient{z(f), f[gradient], f[parts], f[result]}; };
        if (measures_)
            steps.sums("statistics gradient", z.after(gradient), {parts}, z.sets.count(), z.sets.members(), make);
        steps.each("normalize gradient", z.after(gradient, parts), {result}, true, result.size(), make);
        return {result};
    }

    Kept kept_{};
    bool measures_ = false;
    /// Only if cuDNN normalises.
    Value inverseDeviation_;
};

} // namespace

BackendLayerPointer<float> makeNormalization(Queue& queue, const Operation& op) {
    return op.is<NormalizationSpec>() ? std::make_unique<CudnnNormalization>(queue) : nullptr;
}

} // namespace elsa::ml::detail::device
