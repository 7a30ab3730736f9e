#include "elsa/ml/backend/dnnl/DnnlLayer.h"
#include "elsa/ml/backend/host/HostLayers.h"
#include "elsa/ml/layers/detail/NormalizationSpecs.h"

namespace elsa::ml::detail {
namespace {

class DnnlBatchNorm : public DnnlLayer<float> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const Value& input = op.inputs[0];
        const Descriptor data = describe(input);
        const auto kind = op.training ? dnnl::prop_kind::forward_training : propagation(op);
        forward_ = {engine(), kind, data, data, epsilon(op), flags(op), attributes(op.fused)};
        mean_ = op.training ? stream.tensor({input.shape[1]}) : op.statistics[0];
        variance_ = op.training ? stream.tensor({input.shape[1]}) : op.statistics[1];

        Value output = stream.like(input);
        std::vector<Argument> reads{
            {DNNL_ARG_SRC, input}, {DNNL_ARG_SCALE, op.parameters[0]}, {DNNL_ARG_SHIFT, op.bias()}};
        std::vector<Argument> writes{{DNNL_ARG_DST, output}};
        auto& statistics = op.training ? writes : reads;
        statistics.insert(statistics.end(), {{DNNL_ARG_MEAN, mean_}, {DNNL_ARG_VARIANCE, variance_}});
        // With a fused ReLU oneDNN may write a mask, which the activation's own backward step does not need.
        writes.push_back({DNNL_ARG_WORKSPACE, stream.bytes(forward_.workspace_desc().get_size())});
        addPrimitive(stream, "normalize", forward_, reads, writes, true);
        if (op.training)
            addRunningStatistics<float>(stream, op, mean_, variance_);
        if (op.differentiated)
            addRecipe(stream, op, output);
        return output;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        const Value& input = op.inputs[0];
        const Descriptor data = describe(input);
        const dnnl::batch_normalization_backward::primitive_desc backward(
            engine(), dnnl::prop_kind::backward, data, data, data, epsilon(op), flags(op), forward_, attributes());
        const auto gradientOf = [&](std::size_t index) {
            return op.parameterGradient(index) ? op.parameterGradient(index) : stream.like(op.parameters[index]);
        };
        const Value result = stream.like(input);
        addPrimitive(
            stream, "normalize gradient", backward,
            {{DNNL_ARG_DIFF_DST, stream.as(gradient, input.block)},
             {DNNL_ARG_SRC, input},
             {DNNL_ARG_MEAN, mean_},
             {DNNL_ARG_VARIANCE, variance_},
             {DNNL_ARG_SCALE, op.parameters[0]}},
            {{DNNL_ARG_DIFF_SRC, result}, {DNNL_ARG_DIFF_SCALE, gradientOf(0)}, {DNNL_ARG_DIFF_SHIFT, gradientOf(1)}},
            true);
        return {result};
    }

private:
    /// Backward keeps the input and the statistics, so it need not keep the output too.
    void addRecipe(Stream& stream, const Operation& op, const Value& output) const {
        const Descriptor data = describe(output);
        const dnnl::batch_normalization_forward::primitive_desc again(
            engine(), dnnl::prop_kind::forward_inference, data, data, epsilon(op),
            flags(op) | dnnl::normalization_flags::use_global_stats, attributes(op.fused));
        addPrimitive(stream, "normalize again", again,
                     {{DNNL_ARG_SRC, op.inputs[0]},
                      {DNNL_ARG_SCALE, op.parameters[0]},
                      {DNNL_ARG_SHIFT, op.bias()},
                      {DNNL_ARG_MEAN, mean_},
                      {DNNL_ARG_VARIANCE, variance_}},
                     {{DNNL_ARG_DST, output}});
        stream.keepLastAsRecipe();
    }

    static float epsilon(const Operation& op) { return static_cast<float>(op.as<BatchNormSpec>().epsilon); }
    static dnnl::normalization_flags flags(const Operation& op) {
        using enum dnnl::normalization_flags;
        return use_scale | use_shift | (op.training ? none : use_global_stats);
    }

    dnnl::batch_normalization_forward::primitive_desc forward_;
    Value mean_, variance_;
};

} // namespace

BackendLayerPointer<float> makeDnnlBatchNorm(const Operation& op) {
    return op.is<BatchNormSpec>() ? std::make_unique<DnnlBatchNorm>() : nullptr;
}

} // namespace elsa::ml::detail
