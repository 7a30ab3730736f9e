#include "elsa/ml/backend/dnnl/DnnlLayer.h"
#include "elsa/ml/layers/detail/ConvolutionSpec.h"
#include "elsa/ml/layers/detail/DenseSpec.h"

#include <algorithm>

namespace elsa::ml::detail {
namespace {

/// oneDNN's tuned kernels give wrong values for some of these, in each of the three passes. Its plain ones are right.
bool isStridedPointwise(const Operation& op) {
    if (!op.is<ConvolutionSpec>())
        return false;
    const Window& window = op.as<ConvolutionSpec>().window;
    return elementCount(window.kernel) == 1 && elementCount(window.stride) > 1;
}

bool isTuned(const dnnl::primitive_desc& primitive) {
    const std::string_view kernel = primitive.impl_info_str();
    return kernel.find("ref") == std::string_view::npos && kernel.find("gemm:") == std::string_view::npos;
}

/// A layer that is linear in its input and in its weight. Each of the three passes has a primitive, with its own
/// format for the weights.
class DnnlWeighted : public DnnlLayer<float> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const Value& input = op.inputs[0];
        const auto make = [&](const Descriptor& x, const Descriptor& y) { return forward(op, x, y); };
        keepsPlain_ = isStridedPointwise(op);
        const auto wanted = [&](const Shape& shape) {
            return keepsPlain_ ? describe(shape, plain) : describeAny(shape);
        };
        forward_ = choose(make, wanted(input.shape), wanted(op.outputShape), DNNL_ARG_SRC, DNNL_ARG_DST);

        Value output = stream.tensor(op.outputShape, forward_.outputBlock);
        addPrimitive(stream, "forward", forward_.primitive,
                     {{DNNL_ARG_SRC, stream.as(input, forward_.inputBlock)},
                      {DNNL_ARG_WEIGHTS, packedWeights(stream, op, forward_.primitive.weights_desc(0))},
                      {DNNL_ARG_BIAS, op.bias()}},
                     {{DNNL_ARG_DST, output}});
        return output;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        if (op.parameterGradient(0))
            addWeightGradient(stream, op, gradient);
        if (!op.wantsGradient[0])
            return {{}};

        const auto make = [&](const Descriptor& x, const Descriptor& y) { return dataGradient(op, x, y); };
        const Choice pass = chooseBackward(make, DNNL_ARG_DIFF_SRC);
        const Value result = stream.tensor(op.inputs[0].shape, pass.inputBlock);
        addPrimitive(stream, "data gradient", pass.primitive,
                     {{DNNL_ARG_DIFF_DST, stream.as(gradient, pass.outputBlock)},
                      {DNNL_ARG_WEIGHTS, packedWeights(stream, op, pass.primitive.weights_desc(0))}},
                     {{DNNL_ARG_DIFF_SRC, result}});
        return {result};
    }

protected:
    /// The model's own layout of the weight, in oneDNN's order of axes.
    virtual Descriptor plainWeights(const Operation& op) const = 0;
    virtual dnnl::primitive_desc forward(const Operation& op, const Descriptor& x, const Descriptor& y) = 0;
    virtual dnnl::primitive_desc dataGradient(const Operation& op, const Descriptor& x, const Descriptor& y) = 0;
    virtual dnnl::primitive_desc weightGradient(const Operation& op, const Descriptor& x, const Descriptor& y) = 0;

    Descriptor anyWeights(const Operation& op) const { return describeAny(plainWeights(op).get_dims()); }
    static Descriptor bias(const Operation& op) {
        return op.bias() ? Descriptor(op.bias().shape, dnnl::memory::data_type::f32, dnnl::memory::format_tag::a)
                         : Descriptor();
    }

private:
    struct Choice {
        dnnl::primitive_desc primitive;
        Descriptor input, output;
        Index inputBlock = plain;
        Index outputBlock = plain;
    };

    /// The primitive for these formats, or for channels-last ones if oneDNN would pad the channels.
    template <class Make>
    Choice choose(const Make& make, const Descriptor& x, const Descriptor& y, int input, int output) const {
        dnnl::primitive_desc primitive = make(x, y);
        while (keepsPlain_ && isTuned(primitive) && primitive.next_impl()) {
        }
        const Descriptor chosenX = primitive.query_md(dnnl::query::exec_arg_md, input);
        const Descriptor chosenY = primitive.query_md(dnnl::query::exec_arg_md, output);
        if (blockOf(chosenX) && blockOf(chosenY))
            return {primitive, chosenX, chosenY, *blockOf(chosenX), *blockOf(chosenY)};
        const Shape from = x.get_dims();
        const Shape to = y.get_dims();
        return choose(make, describe(from, from[1]), describe(to, to[1]), input, output);
    }

    /// A backward pass keeps the forward formats, and so needs no reorder, if oneDNN has a tuned kernel for them.
    template <class Make>
    Choice chooseBackward(const Make& make, int input) const {
        Choice same = choose(make, forward_.input, forward_.output, input, DNNL_ARG_DIFF_DST);
        if (keepsPlain_ || isTuned(same.primitive))
            return same;
        return choose(make, describeAny(forward_.input.get_dims()), describeAny(forward_.output.get_dims()), input,
                      DNNL_ARG_DIFF_DST);
    }

    Value packedWeights(Stream& stream, const Operation& op, const Descriptor& wanted) const {
        if (wanted == plainWeights(op))
            return op.parameters[0];
        Value packed = stream.bytes(wanted.get_size(), Storage::Derived);
        addReorder(stream, Phase::Prepare, "pack weights", op.parameters[0], plainWeights(op), packed, wanted);
        return packed;
    }

    void addWeightGradient(Stream& stream, const Operation& op, const Value& gradient) {
        const auto make = [&](const Descriptor& x, const Descriptor& y) { return weightGradient(op, x, y); };
        const Choice pass = chooseBackward(make, DNNL_ARG_SRC);
        const Descriptor format = pass.primitive.diff_weights_desc(0);
        const bool direct = format == plainWeights(op);
        const Value result = direct ? op.parameterGradient(0) : stream.bytes(format.get_size());
        addPrimitive(stream, "weight gradient", pass.primitive,
                     {{DNNL_ARG_SRC, stream.as(op.inputs[0], pass.inputBlock)},
                      {DNNL_ARG_DIFF_DST, stream.as(gradient, pass.outputBlock)}},
                     {{DNNL_ARG_DIFF_WEIGHTS, result}, {DNNL_ARG_DIFF_BIAS, op.parameterGradient(1)}});
        if (!direct)
            addReorder(stream, stream.phase, "unpack weight gradient", result, format, op.parameterGradient(0),
                       plainWeights(op));
    }

    Choice forward_;
    bool keepsPlain_ = false;
};

class DnnlDense : public DnnlWeighted {
    Descriptor plainWeights(const Operation& op) const override { return describe(op.parameters[0]); }

    dnnl::primitive_desc forward(const Operation& op, const Descriptor& x, const Descriptor& y) override {
        return hint_ = {engine(), propagation(op), x, anyWeights(op), bias(op), y, attributes(op.fused)};
    }
    dnnl::primitive_desc dataGradient(const Operation& op, const Descriptor& x, const Descriptor& y) override {
        return dnnl::inner_product_backward_data::primitive_desc(engine(), x, anyWeights(op), y, hint_, attributes());
    }
    dnnl::primitive_desc weightGradient(const Operation& op, const Descriptor& x, const Descriptor& y) override {
        return dnnl::inner_product_backward_weights::primitive_desc(engine(), x, anyWeights(op), bias(op), y, hint_,
                                                                    attributes());
    }

    dnnl::inner_product_forward::primitive_desc hint_;
};

/// Convolution and its transpose differ only in the three primitives.
template <class Forward, class DataGradient, class WeightGradient, dnnl::algorithm Algorithm>
class DnnlConvolution : public DnnlWeighted {
public:
    explicit DnnlConvolution(const std::vector<WindowAxis>& axes) {
        for (const WindowAxis& axis : axes) {
            stride_.push_back(axis.stride);
            gaps_.push_back(axis.dilation - 1);
            before_.push_back(axis.before);
            after_.push_back(axis.after);
        }
    }

private:
    /// (group, filter, channel, kernel...), without the first axis if there is one group.
    Descriptor plainWeights(const Operation& op) const override {
        const auto& spec = op.as<ConvolutionSpec>();
        Shape sizes = op.parameters[0].shape;
        sizes[0] /= spec.options.groups;
        sizes.insert(sizes.begin(), spec.options.groups);
        Shape strides(sizes.size(), 1);
        for (std::size_t axis = sizes.size() - 1; axis > 0; --axis)
            strides[axis - 1] = strides[axis] * sizes[axis];
        for (Shape* entries : {&sizes, &strides}) {
            if (spec.transposed)
                std::swap((*entries)[1], (*entries)[2]);
            if (spec.options.groups == 1)
                entries->erase(entries->begin());
        }
        return {sizes, dnnl::memory::data_type::f32, strides};
    }

    dnnl::primitive_desc forward(const Operation& op, const Descriptor& x, const Descriptor& y) override {
        return hint_ =
                   typename Forward::primitive_desc(engine(), propagation(op), Algorithm, x, anyWeights(op), bias(op),
                                                    y, stride_, gaps_, before_, after_, attributes(op.fused));
    }
    dnnl::primitive_desc dataGradient(const Operation& op, const Descriptor& x, const Descriptor& y) override {
        return typename DataGradient::primitive_desc(engine(), Algorithm, x, anyWeights(op), y, stride_, gaps_, before_,
                                                     after_, hint_, attributes());
    }
    dnnl::primitive_desc weightGradient(const Operation& op, const Descriptor& x, const Descriptor& y) override {
        return typename WeightGradient::primitive_desc(engine(), Algorithm, x, anyWeights(op), bias(op), y, stride_,
                                                       gaps_, before_, after_, hint_, attributes());
    }

    Shape stride_, gaps_, before_, after_;
    Forward::primitive_desc hint_;
};

} // namespace

BackendLayerPointer<float> makeDnnlWeighted(const Operation& op) {
    if (op.is<DenseSpec>())
        return std::make_unique<DnnlDense>();
    if (!op.is<ConvolutionSpec>())
        return nullptr;
    const auto axes = op.as<ConvolutionSpec>().axes(op.inputs[0].shape);
    // oneDNN refuses an output that reaches a whole stride beyond the last window.
    if (std::ranges::any_of(axes, [](const WindowAxis& axis) { return axis.after + axis.stride <= 0; }))
        return nullptr;
    // A transposed convolution wraps another primitive, whose kernel cannot be chosen.
    if (isStridedPointwise(op) && op.as<ConvolutionSpec>().transposed)
        return nullptr;
    using namespace dnnl;
    if (op.as<ConvolutionSpec>().transposed)
        return std::make_unique<DnnlConvolution<deconvolution_forward, deconvolution_backward_data,
                                                deconvolution_backward_weights, algorithm::deconvolution_direct>>(axes);
    return std::make_unique<DnnlConvolution<convolution_forward, convolution_backward_data,
                                            convolution_backward_weights, algorithm::convolution_direct>>(axes);
}

} // namespace elsa::ml::detail
