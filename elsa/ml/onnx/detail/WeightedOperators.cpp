// The operators with windows or weights.

#include "elsa/ml/layers/Dense.h"
#include "elsa/ml/layers/Normalization.h"
#include "elsa/ml/layers/Pooling.h"
#include "elsa/ml/layers/Shaping.h"
#include "elsa/ml/layers/detail/ConvolutionSpec.h"
#include "elsa/ml/layers/detail/PoolingSpec.h"
#include "elsa/ml/layers/detail/ResizingSpecs.h"
#include "elsa/ml/onnx/detail/Importer.h"

#include <algorithm>

namespace elsa::ml::detail::onnx {
namespace {

/// Gives a new layer the current node's constants, from its second input on.
Layer withParameters(Importer& in, const Layer& layer, std::initializer_list<const char*> names) {
    for (std::size_t input = 1; const char* name : names)
        if (in.has(input++))
            in.parameters[layer.name() + "." + name] = in.constant(input - 1).values;
    return layer;
}

Window windowOf(const Importer& in, const Shape& kernel) {
    const Shape shape = in.tensor().shape();
    const Index rank = std::ssize(shape) - 2;
    Importer::require(rank > 0 && std::ssize(kernel) == rank, "its window does not fit its input");
    const Shape pads = in.integers("pads", Shape(2 * rank, 0));
    Importer::require(std::ssize(pads) == 2 * rank, "its pads do not fit its input");
    const std::string mode = in.text("auto_pad", "NOTSET");
    const Padding stated(Shape(pads.begin(), pads.begin() + rank), Shape(pads.begin() + rank, pads.end()));
    Window window(rank, kernel, in.integers("strides", {1}), in.integers("dilations", {1}),
                  mode.starts_with("SAME") ? Padding::Same : stated);
    if (mode != "SAME_LOWER")
        return window;

    Shape before;
    Shape after;
    for (Index axis = 0; axis < rank; ++axis) {
        const bool fixed = window.stride[axis] == 1 || in.node().type == "ConvTranspose";
        Importer::require(fixed || shape[axis + 2] != any, "SAME_LOWER padding needs known image sizes");
        const WindowAxis upper = window.along(axis, fixed ? window.stride[axis] : shape[axis + 2]);
        before.push_back(upper.after);
        after.push_back(upper.before);
    }
    return {rank, kernel, window.stride, window.dilation, Padding(before, after)};
}

Padding paddingOf(const Window& window) {
    return window.mode == Padding::Explicit ? Padding(window.before, window.after) : Padding(window.mode);
}

void convolution(Importer& in) {
    const bool transposed = in.node().type == "ConvTranspose";
    const Shape& weight = in.constant(1).shape;
    Importer::require(weight.size() > 2, "its weight has no image axes");
    Importer::require(!in.node().attributes.contains("output_shape"), "output_shape is not supported; state the pads");
    const Window window = windowOf(in, {weight.begin() + 2, weight.end()});
    const Index groups = requireCount("the number of groups", in.integer("group", 1));
    const ConvOptions options{.stride = window.stride,
                              .padding = paddingOf(window),
                              .dilation = window.dilation,
                              .groups = groups,
                              .bias = in.has(2),
                              .outputPadding = in.integers("output_padding", {0})};
    const Index filters = transposed ? elementCount({weight[1], groups}) : weight[0];
    const auto make = [&](const std::string& name) {
        const auto spec = std::make_shared<ConvolutionSpec>(window.rank(), transposed, filters, window.kernel, options);
        return withParameters(in, {spec, name}, {"weight", "bias"});
    };
    in.give(in.shared(make)(in.tensor()));
}

void pooling(Importer& in) {
    Window window = windowOf(in, in.integers("kernel_shape", {}));
    Importer::require(std::ranges::max(window.dilation) == 1, "dilated pooling is not supported");
    const Shape stated = window.after;
    Tensor input = in.tensor();
    const bool pads =
        window.mode == Padding::Same || std::ranges::max(window.before) + std::ranges::max(window.after) > 0;
    if (pads && in.integer("count_include_pad", 0) != 0) {
        input = Layer(std::make_shared<PadSpec>(window.rank(), false, paddingOf(window), PadMode::Zero), "")(input);
        window = {window.rank(), window.kernel, window.stride, 1, Padding::Valid};
    }
    // Rounding up is more padding at the end, as long as the last window starts inside the image.
    if (in.integer("ceil_mode", 0) != 0 && window.mode != Padding::Same) {
        window.mode = Padding::Explicit;
        for (Index axis = 0; axis < window.rank(); ++axis)
            window.after[axis] += std::clamp<Index>(window.kernel[axis] - 1 - stated[axis], 0, window.stride[axis] - 1);
    }
    in.give(Layer(std::make_shared<PoolingSpec>(in.node().type == "MaxPool", window), in.layerName())(input));
}

/// Gemm, and MatMul with a constant.
void dense(Importer& in) {
    const Constant& matrix = in.constant(1);
    Importer::require(matrix.shape.size() == 2 && in.integer("transA", 0) == 0,
                      "only a batch of vectors times a constant matrix is supported");
    const bool asOurs = in.integer("transB", 0) != 0;
    const Index units = matrix.shape[asOurs ? 0 : 1];
    const Index features = matrix.shape[asOurs ? 1 : 0];
    const bool biasFollows = in.node().type == "MatMul" && in.onlyReader() != nullptr && in.onlyReader()->type == "Add";

    const auto make = [&](const std::string& name) {
        const Dense layer(units, {.bias = in.has(2) || biasFollows, .name = name});
        requireCount("the number of features", features);
        auto& weight = in.parameters[name + ".weight"];
        for (Index i = 0; i < units * features; ++i)
            weight.push_back(in.number("alpha", 1) * matrix.values[asOurs ? i : i % features * units + i / features]);
        const Constant bias = in.has(2) ? in.constant(2) : Constant{{}, {0}};
        const bool one = bias.values.size() == 1;
        Importer::require(one || (std::ssize(bias.values) == units && bias.shape.back() == units),
                          "its bias must be the same for all samples");
        for (Index unit = 0; unit < units; ++unit)
            in.parameters[name + ".bias"].push_back(in.number("beta", 1) * bias.values[one ? 0 : unit]);
        return layer;
    };
    const Layer layer = biasFollows ? make(in.layerName()) : in.shared(make);
    in.give({.tensor = layer(in.tensor()), .absorbing = biasFollows ? layer.name() : ""});
}

void batchNormalization(Importer& in) {
    Importer::require(in.integer("training_mode", 0) == 0, "it was exported in training mode");
    Importer::require(in.has(1) && in.has(2) && in.has(3) && in.has(4), "it has too few inputs");
    const BatchNorm layer({1 - in.number("momentum", 0.9), in.number("epsilon", 1e-5), {}, in.layerName()});
    in.give(withParameters(in, layer, {"weight", "bias", "running_mean", "running_var"})(in.tensor()));
}

/// GroupNormalization, and InstanceNormalization, by which PyTorch spells it between two reshapes.
void groupNormalization(Importer& in) {
    const bool reshaped = in.item(0).stage == Item::Grouped;
    const Tensor input = reshaped ? *in.item(0).tensor : in.tensor();
    const Index channels = input.shape()[1];
    const Index groups = reshaped ? static_cast<Index>(in.item(0).number) : in.integer("num_groups", channels);
    const GroupNorm layer(groups, {.epsilon = in.number("epsilon", 1e-5), .name = in.layerName()});
    const Tensor output = layer(input);
    Importer::require(channels <= 1 << 16, "it has too many channels");
    for (const std::size_t index : {1, 2}) {
        const std::vector<double>& given = in.constant(index).values;
        Importer::require(std::ssize(given) == groups || std::ssize(given) == channels, "its weights do not fit");
        for (Index channel = 0; channel < channels; ++channel)
            in.parameters[layer.name() + (index == 1 ? ".weight" : ".bias")].push_back(
                given[channel * std::ssize(given) / channels]);
    }
    in.give({.tensor = output, .stage = reshaped ? Item::GroupsNormalized : Item::Whole, .absorbing = layer.name()});
}

/// GlobalAveragePool, and ReduceMean over the same axes.
void globalMean(Importer& in) {
    Shape shape = in.tensor().shape();
    if (in.node().type == "ReduceMean") {
        std::set<Index> axes;
        for (const Index axis : in.integers("axes", {}, 1))
            axes.insert(Importer::axis(axis, std::ssize(shape)));
        Importer::require(!axes.empty() && axes.size() + 2 == shape.size() && *axes.begin() == 2,
                          "only the mean over all image axes is supported");
    }
    const Tensor mean = GlobalAveragePooling({in.layerName()})(in.tensor());
    shape = {shape.begin() + 1, shape.end()};
    std::fill(shape.begin() + 1, shape.end(), 1);
    in.give(in.integer("keepdims", 1) != 0 ? Reshape(shape)(mean) : mean);
}

} // namespace

void addWeightedOperators(Importer::Operators& operators) {
    operators.insert({{"Conv", convolution},
                      {"ConvTranspose", convolution},
                      {"MaxPool", pooling},
                      {"AveragePool", pooling},
                      {"Gemm", dense},
                      {"MatMul", dense},
                      {"BatchNormalization", batchNormalization},
                      {"GroupNormalization", groupNormalization},
                      {"InstanceNormalization", groupNormalization},
                      {"GlobalAveragePool", globalMean},
                      {"ReduceMean", globalMean}});
}

} // namespace elsa::ml::detail::onnx
