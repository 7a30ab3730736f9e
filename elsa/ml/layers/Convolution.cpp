#include "elsa/ml/layers/detail/ConvolutionSpec.h"

#include "elsa/ml/layers/detail/ActivationSpecs.h"
#include "elsa/ml/layers/detail/Builtins.h"

#include <algorithm>

namespace elsa::ml {
namespace detail {

ConvolutionSpec::ConvolutionSpec(Index rank, bool isTransposed, Index filterCount, const Sizes& kernel,
                                 const ConvOptions& given)
    : transposed(isTransposed), filters(requireCount("the number of filters", filterCount)),
      window(rank, kernel, given.stride, given.dilation, given.padding),
      outputPadding(expand("the output padding", given.outputPadding, rank, 0)), options(given) {
    if (filters % requireCount("the number of groups", options.groups) != 0)
        fail("convolution: {} groups do not divide {} filters", options.groups, filters);
    for (Index axis = 0; axis < rank; ++axis)
        if (outputPadding[axis] >= (transposed ? window.stride[axis] : 1))
            fail("convolution: output padding is for transposed convolutions, and below their stride; got {}",
                 toString(outputPadding));
}

std::string ConvolutionSpec::type() const {
    return format("Conv{}D{}", window.rank(), transposed ? "Transpose" : "");
}

Config ConvolutionSpec::config() const {
    Config config = withActivation(window.config(), options.activation);
    config.set("filters", filters);
    config.set("groups", options.groups);
    config.set("bias", options.bias);
    config.set("output_padding", outputPadding);
    return config;
}

std::vector<WindowAxis> ConvolutionSpec::axes(const Shape& input) const {
    std::vector<WindowAxis> result;
    for (Index axis = 0; axis < window.rank(); ++axis) {
        WindowAxis along = window.along(axis, transposed ? window.stride[axis] : input[axis + 2]);
        if (transposed && window.mode == Padding::Same)
            along.after = along.span() - along.stride - along.before;
        along.after -= outputPadding[axis];
        result.push_back(along);
    }
    return result;
}

Shape ConvolutionSpec::outputShape(const std::vector<Shape>& inputs) const {
    const Shape& input = only(inputs, window.rank());
    if (input[1] % options.groups != 0)
        fail<ShapeError>("{} groups do not divide the channels of the input {}", options.groups, toString(input));
    Shape output = transposed ? input : window.outputShape(input);
    output[1] = filters;
    if (transposed) {
        Index* size = &output[2];
        for (const WindowAxis& along : axes(input)) {
            if (*size != any)
                *size = std::max<Index>((*size - 1) * along.stride + along.span() - along.before - along.after, 0);
            ++size;
        }
    }
    return output;
}

std::vector<Parameter> ConvolutionSpec::parameters(const std::vector<Shape>& inputs) const {
    const Index channels = inputs[0][1];
    Shape shape = transposed ? Shape{channels, filters / options.groups} : Shape{filters, channels / options.groups};
    shape.insert(shape.end(), window.kernel.begin(), window.kernel.end());

    const double taps = static_cast<double>(elementCount(window.kernel)) / static_cast<double>(options.groups);
    Initializer::Fan fan{channels * taps, filters * taps};
    // A transposed convolution's stride spreads the taps over several outputs.
    if (transposed)
        fan.in = std::max(fan.in / static_cast<double>(elementCount(window.stride)), 1.0);

    std::vector<Parameter> result{{"weight", shape, options.initializer, fan}};
    if (options.bias)
        result.push_back({"bias", {filters}, options.biasInitializer, fan});
    return result;
}

std::optional<Footprint> ConvolutionSpec::footprint(const Shape& input, Index axis) const {
    if (!transposed)
        return window.footprint(input, axis);
    const WindowAxis along = axes(input)[axis];
    return Footprint{.first = along.before - along.span() + 1, .last = along.before, .upsampling = along.stride};
}

std::shared_ptr<const LayerSpec> ConvolutionSpec::epilogue() const {
    return epilogueOf(options.activation);
}

void registerConvolutions(LayerRegistry& registry) {
    for (const Index rank : {1, 2, 3})
        for (const bool transposed : {false, true})
            registry.add(ConvolutionSpec(rank, transposed, 1, 1, {}).type(),
                         [=](const Config& config, const std::string& name) {
                             const ConvOptions options{.stride = config.integers("stride"),
                                                       .padding = paddingFrom(config),
                                                       .dilation = config.integers("dilation"),
                                                       .groups = config.integer("groups"),
                                                       .activation = activationFrom(config),
                                                       .bias = config.flag("bias"),
                                                       .outputPadding = config.integers("output_padding")};
                             return Layer(std::make_shared<ConvolutionSpec>(rank, transposed, config.integer("filters"),
                                                                            config.integers("kernel"), options),
                                          name);
                         });
}

} // namespace detail

template <int Rank>
Conv<Rank>::Conv(Index filters, const Sizes& kernel, const ConvOptions& options)
    : Layer(std::make_shared<detail::ConvolutionSpec>(Rank, false, filters, kernel, options), options.name) {}

template <int Rank>
ConvTranspose<Rank>::ConvTranspose(Index filters, const Sizes& kernel, const ConvOptions& options)
    : Layer(std::make_shared<detail::ConvolutionSpec>(Rank, true, filters, kernel, options), options.name) {}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;
template class ConvTranspose<1>;
template class ConvTranspose<2>;
template class ConvTranspose<3>;

} // namespace elsa::ml
