#include "elsa/ml/backend/dnnl/DnnlLayer.h"
#include "elsa/ml/layers/detail/PoolingSpec.h"
#include "elsa/ml/layers/detail/ResizingSpecs.h"

namespace elsa::ml::detail {
namespace {

class DnnlPooling : public DnnlLayer<float> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const Value& input = op.inputs[0];
        for (const WindowAxis& axis : op.as<PoolingSpec>().axes(input.shape)) {
            stride_.push_back(axis.stride);
            kernel_.push_back(axis.kernel);
            gaps_.push_back(0);
            before_.push_back(axis.before);
            after_.push_back(axis.after);
        }
        // Global pooling drops the image axes, which oneDNN keeps with size 1.
        Shape shape = op.outputShape;
        shape.resize(input.shape.size(), 1);
        using enum dnnl::algorithm;
        forward_ = {engine(),
                    propagation(op),
                    op.as<PoolingSpec>().maximum ? pooling_max : pooling_avg_exclude_padding,
                    describe(input),
                    describe(shape, input.block),
                    stride_,
                    kernel_,
                    gaps_,
                    before_,
                    after_,
                    attributes()};

        Value output = stream.tensor(op.outputShape, input.block);
        workspace_ = stream.bytes(forward_.workspace_desc().get_size());
        addPrimitive(stream, "pooling", forward_, {{DNNL_ARG_SRC, input}},
                     {{DNNL_ARG_DST, output}, {DNNL_ARG_WORKSPACE, workspace_}});
        return output;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        const dnnl::pooling_backward::primitive_desc backward(engine(), forward_.get_algorithm(), forward_.src_desc(),
                                                              forward_.dst_desc(), stride_, kernel_, gaps_, before_,
                                                              after_, forward_, attributes());
        const Value result = stream.like(op.inputs[0]);
        addPrimitive(stream, "pooling gradient", backward,
                     {{DNNL_ARG_DIFF_DST, stream.as(gradient, op.output.block)}, {DNNL_ARG_WORKSPACE, workspace_}},
                     {{DNNL_ARG_DIFF_SRC, result}});
        return {result};
    }

private:
    Shape stride_, kernel_, gaps_, before_, after_;
    dnnl::pooling_forward::primitive_desc forward_;
    Value workspace_;
};

class DnnlUpSampling : public DnnlLayer<float> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const bool linear = op.as<UpSamplingSpec>().interpolation == Interpolation::Linear;
        algorithm_ = linear ? dnnl::algorithm::resampling_linear : dnnl::algorithm::resampling_nearest;
        Value output = stream.tensor(op.outputShape, op.inputs[0].block);
        forward_ = {engine(), propagation(op), algorithm_, describe(op.inputs[0]), describe(output), attributes()};
        addPrimitive(stream, "upsampling", forward_, {{DNNL_ARG_SRC, op.inputs[0]}}, {{DNNL_ARG_DST, output}});
        return output;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        const dnnl::resampling_backward::primitive_desc backward(engine(), algorithm_, forward_.src_desc(),
                                                                 forward_.dst_desc(), forward_, attributes());
        const Value result = stream.like(op.inputs[0]);
        addPrimitive(stream, "upsampling gradient", backward,
                     {{DNNL_ARG_DIFF_DST, stream.as(gradient, op.output.block)}}, {{DNNL_ARG_DIFF_SRC, result}});
        return {result};
    }

private:
    dnnl::algorithm algorithm_ = dnnl::algorithm::undef;
    dnnl::resampling_forward::primitive_desc forward_;
};

} // namespace

BackendLayerPointer<float> makeDnnlResampling(const Operation& op) {
    if (op.is<PoolingSpec>())
        return std::make_unique<DnnlPooling>();
    return op.is<UpSamplingSpec>() ? std::make_unique<DnnlUpSampling>() : nullptr;
}

} // namespace elsa::ml::detail
