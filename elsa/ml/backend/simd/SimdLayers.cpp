#include "elsa/ml/backend/simd/SimdLayers.h"

#include "elsa/core/Threads.h"
#include "elsa/core/detail/Text.h"
#include "elsa/ml/backend/simd/Kernels.h"
#include "elsa/ml/layers/detail/ConvolutionSpec.h"

#include <numeric>

namespace elsa::ml::detail {
namespace {

using namespace simd;
using Values = std::vector<Value>;

enum class Kind { Other, Winograd, Widening, Narrowing, Doubling, Planar };

Kind kindOf(const Operation& op) {
    if (!op.is<ConvolutionSpec>() || op.outputShape.size() < 4 || op.as<ConvolutionSpec>().options.groups != 1)
        return Kind::Other;
    const auto& spec = op.as<ConvolutionSpec>();
    const std::vector<WindowAxis> axes = spec.axes(op.outputShape);
    const Index lanes = kernels().lanes;
    const Index width = op.outputShape.back();
    const auto doubles = [](const WindowAxis& axis) {
        return axis.kernel == 2 && axis.stride == 2 && axis.dilation == 1 && axis.before == 0 && axis.after == 0;
    };
    if (spec.transposed)
        return std::ranges::all_of(axes, doubles) && op.parameters[0].shape[0] % lanes == 0 &&
                       2 * spec.filters % lanes == 0 && width >= 16
                   ? Kind::Doubling
                   : Kind::Other;

    const Index size = axes.back().kernel;
    const Index dilation = axes.back().dilation;
    const auto keepsSize = [&](const WindowAxis& axis) {
        const Index margin = axis.kernel / 2 * dilation;
        return (axis.kernel == 1 || axis.kernel == 3) && axis.stride == 1 && axis.dilation == dilation &&
               axis.before == margin && axis.after == margin;
    };
    if (axes.end()[-2].kernel != size || !std::ranges::all_of(axes, keepsSize))
        return Kind::Other;

    const Index inputs = op.parameters[0].shape[1];
    const Index outputs = op.outputShape[1];
    // A last layer behind whole vectors of channels reads those as they are.
    const bool plainInputs = std::ranges::all_of(op.inputs, [](const Value& input) { return input.block == plain; });
    if (axes.size() == 2 && size == 3 && outputs < 8 && width >= lanes && !op.differentiated &&
        (dilation > 1 || inputs % lanes != 0 || plainInputs))
        return Kind::Planar;
    if (dilation > 1)
        return Kind::Other;
    if (inputs < std::min<Index>(outputs, 8) && outputs % lanes == 0)
        return Kind::Widening;
    if (outputs < std::min<Index>(inputs, 8) && inputs % lanes == 0)
        return Kind::Narrowing;
    // On a few pixels, transforming the weights would cost more than it saves.
    const bool pays = op.outputShape[0] * imageSize(op.outputShape) >= 64 && inputs * outputs <= 1 << 22;
    return op.winograd && pays && size == 3 && inputs % lanes == 0 && outputs % lanes == 0 ? Kind::Winograd
                                                                                           : Kind::Other;
}

/// Tensors as one list of groups, which gets its addresses anew in each run.
class Groups {
public:
    explicit Groups(Values tensors, Values masks = {}, Index lanes = kernels().lanes)
        : tensors_(std::move(tensors)), masks_(std::move(masks)), lanes_(lanes) {
        masks_.resize(tensors_.size());
    }

    std::span<const Group> in(const Frame& frame) {
        groups_.clear();
        for (std::size_t i = 0; i < tensors_.size(); ++i) {
            const Shape& shape = tensors_[i].shape;
            // With one pixel, plain order is channels-last.
            const Layout layout{shape[0], shape[1], imageSize(shape),
                                imageSize(shape) == 1 ? shape[1] : tensors_[i].block};
            float* data = frame[tensors_[i]];
            const float* mask = frame[masks_[i]];
            for (Index channel = 0; channel < layout.channels; channel += lanes_) {
                const Index offset = layout.offset(0, channel, 0);
                groups_.push_back({data + offset, layout.block, layout.channels * layout.points,
                                   mask != nullptr ? mask + offset : nullptr});
            }
        }
        return groups_;
    }

private:
    Values tensors_, masks_;
    Index lanes_;
    std::vector<Group> groups_;
};

Values joined(Values first, const Values& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

class SimdLayer : public BackendLayer<float> {
protected:
    explicit SimdLayer(const Operation& op)
        : kernels_(&kernels()), image_(imageOf(op.outputShape)),
          forward_{op.parameters[0].shape[1], op.outputShape[1], imageOf(op.parameters[0].shape).depth,
                   op.parameters[0].shape.back(), false},
          backward_{forward_.outputs, forward_.inputs, forward_.depth, forward_.size, true},
          slope_(op.fused.kind() == Activation::Identity ? 1 : static_cast<float>(op.fused.alpha())) {}

    /// In a format whose channels come in whole vectors.
    Value grouped(Stream& stream, const Value& value) const {
        return value.block % kernels_->lanes == 0 ? value : stream.as(value, value.shape[1]);
    }
    std::string named(const char* pass, const char* kernel) const {
        return format("{} ({}:{})", pass, kernel, kernels_->name);
    }

    const Kernels* kernels_;
    Image image_;
    Filter forward_, backward_;
    float slope_;
    Index threads_ = threadCount();
};

class WinogradLayer : public SimdLayer {
public:
    explicit WinogradLayer(const Operation& op) : SimdLayer(op) {}

    Value compileForwardStream(Stream& stream, const Operation& op) override {
        for (const Value& input : op.inputs)
            inputs_.push_back(grouped(stream, input));
        const WinogradPlan plan = kernels_->planWinograd(image_, forward_, threads_);
        const Value packed = pack(stream, op, plan);
        const Value scratch = stream.tensor({plan.tileParts * plan.channelParts * plan.taskSize});
        Value output = stream.tensor(op.outputShape, op.outputShape[1]);
        // A pooling that follows then need not read the output again.
        Values halved;
        if (op.outputShape.size() == 4 &&
            std::ranges::any_of(op.readers, [&](const Operation* reader) { return halves(*reader, op.outputShape); }))
            halved = {stream.halved[output.id] = stream.tensor(
                          {image_.batch, forward_.outputs, image_.height / 2, image_.width / 2}, forward_.outputs)};
        stream.add({named(halved.empty() ? "forward" : "forward and pooling", "winograd"),
                    joined(inputs_, {packed, op.bias()}), joined({output, scratch}, halved), false,
                    [=, run = kernels_->winograd, in = Groups(inputs_), out = Groups({output}), pooled = Groups(halved),
                     bias = op.bias(), slope = slope_](const Frame& frame) mutable {
                        run(plan, {.inputs = in.in(frame),
                                   .outputs = out.in(frame),
                                   .packed = frame[packed],
                                   .epilogue = {frame[bias], slope},
                                   .scratch = frame[scratch],
                                   .halved = pooled.in(frame)});
                    }});
        return output;
    }

    Values compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const Value gradient = grouped(stream, given);
        const WinogradPlan plan = kernels_->planWinograd(image_, backward_, threads_);
        Values results;
        Values masks;
        for (std::size_t i = 0; i < inputs_.size() && std::ranges::count(op.wantsGradient, true) > 0; ++i) {
            results.push_back(stream.like(inputs_[i]));
            masks.push_back(op.masksGradient[i] ? inputs_[i] : Value{});
        }
        const Value packed = results.empty() ? Value{} : pack(stream, op, plan);
        const Value ofWeight = op.parameterGradient(0);
        const Value ofBias = op.parameterGradient(1);
        const Value sums = ofWeight ? stream.tensor({plan.tileParts * plan.sumsSize}) : Value{};
        const Value scratch = stream.tensor({plan.tileParts * plan.channelParts * plan.taskSize});
        stream.add({named("gradients", "winograd"), joined({gradient, packed}, inputs_),
                    joined(results, {ofWeight, ofBias, sums, scratch}), false,
                    [=, run = kernels_->winograd, in = Groups({gradient}), out = Groups(results, masks),
                     inputs = Groups(inputs_)](const Frame& frame) mutable {
                        run(plan, {in.in(frame),
                                   out.in(frame),
                                   frame[packed],
                                   {},
                                   frame[scratch],
                                   inputs.in(frame),
                                   frame[sums],
                                   frame[ofWeight],
                                   frame[ofBias]});
                    }});
        results.resize(inputs_.size());
        return results;
    }

private:
    /// Weights that change with every step are packed just before their use, into memory that is then free again.
    Value pack(Stream& stream, const Operation& op, const WinogradPlan& plan) const {
        const bool kept = op.parameterGradients.empty() && !op.training;
        Value packed = stream.bytes(plan.packedSize * sizeof(float), kept ? Storage::Derived : Storage::Arena);
        stream.add(kept ? Phase::Prepare : stream.phase,
                   {named("transform weights", "winograd"),
                    {op.parameters[0]},
                    {packed},
                    false,
                    [=, run = kernels_->packWinograd, weights = op.parameters[0]](const Frame& frame) {
                        run(plan.filter, frame[weights], frame[packed]);
                    }});
        return packed;
    }

    Values inputs_;
};

/// A layer with a few input channels or a few output channels. Its backward pass goes the other way.
class NarrowLayer : public SimdLayer {
public:
    explicit NarrowLayer(const Operation& op) : SimdLayer(op), widens_(forward_.inputs < forward_.outputs) {}

    Value compileForwardStream(Stream& stream, const Operation& op) override {
        input_ = widens_ ? stream.as(op.inputs[0], plain) : grouped(stream, op.inputs[0]);
        Value output = stream.tensor(op.outputShape, widens_ ? op.outputShape[1] : plain);
        addConvolution(stream, "forward", forward_, input_, output, {}, op.parameters[0], op.bias(), slope_);
        return output;
    }

    Values compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const Value gradient = widens_ ? grouped(stream, given) : stream.as(given, plain);
        if (op.parameterGradient(0))
            addParameterGradients(stream, gradient, op.parameterGradient(0), op.parameterGradient(1));
        if (!op.wantsGradient[0])
            return {{}};
        const Value result = stream.like(input_);
        addConvolution(stream, "data gradient", backward_, gradient, result, op.masksGradient[0] ? input_ : Value{},
                       op.parameters[0], {}, 1);
        return {result};
    }

private:
    void addConvolution(Stream& stream, const char* pass, const Filter& filter, const Value& from, const Value& to,
                        const Value& mask, const Value& weights, const Value& bias, float slope) const {
        const bool widens = filter.inputs < filter.outputs;
        const Value scratch = stream.tensor({kernels_->narrowScratch(image_, filter, 1)});
        stream.add({named(pass, "narrow"),
                    {from, mask, weights, bias},
                    {to, scratch},
                    false,
                    [=, image = image_, run = widens ? kernels_->widen : kernels_->narrow,
                     wide = Groups({widens ? to : from}, {mask})](const Frame& frame) mutable {
                        run({image, filter, wide.in(frame), frame[widens ? from : to], frame[scratch]}, frame[weights],
                            {frame[bias], slope});
                    }});
    }

    void addParameterGradients(Stream& stream, const Value& gradient, const Value& ofWeight,
                               const Value& ofBias) const {
        const Filter filter = widens_ ? forward_ : backward_;
        const Value narrow = widens_ ? input_ : gradient;
        const Value scratch = stream.tensor({kernels_->narrowScratch(image_, filter, threads_)});
        stream.add({named("weight gradient", "narrow"),
                    {input_, gradient},
                    {ofWeight, ofBias, scratch},
                    false,
                    [=, image = image_, threads = threads_, run = kernels_->correlate,
                     wide = Groups({widens_ ? gradient : input_})](const Frame& frame) mutable {
                        float* biases = frame[ofBias];
                        float* values = frame[narrow];
                        run({image, filter, wide.in(frame), values, frame[scratch]}, threads, frame[ofWeight],
                            filter.backward ? nullptr : biases);
                        const Index points = image.points();
                        for (Index c = 0; filter.backward && biases != nullptr && c < filter.inputs; ++c) {
                            double sum = 0;
                            for (Index plane = c; plane < image.batch * filter.inputs; plane += filter.inputs)
                                sum += std::reduce(values + plane * points, values + (plane + 1) * points, 0.0);
                            biases[c] = static_cast<float>(sum);
                        }
                    }});
    }

    bool widens_;
    Value input_;
};

class DoublingLayer : public SimdLayer {
public:
    explicit DoublingLayer(const Operation& op)
        : SimdLayer(op), sizes_{{image_.batch, image_.depth / forward_.depth, image_.height / 2, image_.width / 2},
                                op.parameters[0].shape[0],
                                op.outputShape[1],
                                2 * forward_.depth} {}

    Value compileForwardStream(Stream& stream, const Operation& op) override {
        input_ = stream.as(op.inputs[0], sizes_.channels);
        Value output = stream.tensor(op.outputShape, sizes_.filters);
        add(stream, "forward", input_, output, {input_, op.parameters[0], op.bias()}, {output},
            [run = kernels_->doubleSize, weights = op.parameters[0], bias = op.bias(),
             slope = slope_](const DoublingArrays& arrays, const Frame& frame) {
                run(arrays, frame[weights], {frame[bias], slope});
            });
        return output;
    }

    Values compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const Value gradient = stream.as(given, sizes_.filters);
        if (const Value ofWeight = op.parameterGradient(0))
            add(stream, "weight gradient", input_, gradient, {input_, gradient}, op.parameterGradients,
                [=, run = kernels_->doublingGradients, threads = threads_,
                 ofBias = op.parameterGradient(1)](const DoublingArrays& arrays, const Frame& frame) {
                    run(arrays, threads, frame[ofWeight], frame[ofBias]);
                });
        if (!op.wantsGradient[0])
            return {{}};
        const Value result = stream.like(input_);
        const Value mask = op.masksGradient[0] ? input_ : Value{};
        add(stream, "data gradient", result, gradient, {gradient, op.parameters[0], mask}, {result},
            [=, run = kernels_->halveSize, weights = op.parameters[0]](
                const DoublingArrays& arrays, const Frame& frame) { run(arrays, frame[weights], frame[mask]); });
        return {result};
    }

private:
    template <class Run>
    void add(Stream& stream, const char* pass, const Value& coarse, const Value& fine, const Values& reads,
             const Values& writes, const Run& run) const {
        const Value scratch = stream.tensor({kernels_->doublingScratch(sizes_, threads_)});
        stream.add(
            {named(pass, "doubling"), reads, joined(writes, {scratch}), false, [=, sizes = sizes_](const Frame& frame) {
                 run({sizes.coarseImage, sizes.channels, sizes.filters, sizes.halves, frame[coarse], frame[fine],
                      frame[scratch]},
                     frame);
             }});
    }

    DoublingArrays sizes_;
    Value input_;
};

/// It is chosen only where no gradient is wanted.
class PlanarLayer : public SimdLayer {
public:
    explicit PlanarLayer(const Operation& op) : SimdLayer(op) {}

    Value compileForwardStream(Stream& stream, const Operation& op) override {
        Values inputs;
        for (const Value& input : op.inputs)
            inputs.push_back(stream.as(input, plain));
        const Value scratch = stream.tensor({threads_ * planarScratch(image_)});
        Value output = stream.tensor(op.outputShape);
        stream.add({named("forward", "planar"),
                    joined(inputs, op.parameters),
                    {output, scratch},
                    false,
                    [=, run = kernels_->planar, image = image_,
                     dilation = op.as<ConvolutionSpec>().axes(op.outputShape)[0].dilation,
                     planes = Groups(inputs, {}, 1), threads = threads_, weights = op.parameters[0], bias = op.bias(),
                     slope = slope_](const Frame& frame) mutable {
                        run({image, dilation, output.shape[1], planes.in(frame), frame[output], frame[scratch]},
                            threads, frame[weights], {frame[bias], slope});
                    }});
        return output;
    }

    Values compileBackwardStream(Stream& /*stream*/, const Operation& /*op*/, const Value& /*given*/) override {
        throw std::logic_error("the planar kernel has no backward pass");
    }
};

} // namespace

BackendLayerPointer<float> makeSimdLayer(const Operation& op) {
    const Kind kind = kindOf(op);
    if (kind == Kind::Winograd)
        return std::make_unique<WinogradLayer>(op);
    if (kind == Kind::Planar)
        return std::make_unique<PlanarLayer>(op);
    if (kind == Kind::Doubling)
        return std::make_unique<DoublingLayer>(op);
    return kind == Kind::Other ? nullptr : std::make_unique<NarrowLayer>(op);
}

bool simdCanFuse(const Activation& activation) {
    return activation.kind() == Activation::Relu ||
           (activation.kind() == Activation::LeakyRelu && activation.alpha() <= 1);
}

bool simdTakesParts(const Operation& op, const std::vector<Value>& parts) {
    Operation reader = op;
    reader.inputs = parts;
    const Kind kind = kindOf(reader);
    return kind == Kind::Planar || (kind == Kind::Winograd && std::ranges::all_of(parts, [](const Value& part) {
                                        return part.shape[1] % kernels().lanes == 0;
                                    }));
}

bool simdMasks(const Operation& op) {
    return kindOf(op) != Kind::Other && kindOf(op) != Kind::Widening;
}

} // namespace elsa::ml::detail
