#pragma once

#include "elsa/ml/layers/Convolution.h"
#include "elsa/ml/layers/detail/Window.h"

namespace elsa::ml::detail {

struct ConvolutionSpec : LayerSpec {
    ConvolutionSpec(Index rank, bool isTransposed, Index filterCount, const Sizes& kernel, const ConvOptions& given);

    std::string type() const override;
    Config config() const override;
    Shape outputShape(const std::vector<Shape>& inputs) const override;
    std::vector<Parameter> parameters(const std::vector<Shape>& inputs) const override;
    std::optional<Footprint> footprint(const Shape& input, Index axis) const override;
    std::shared_ptr<const LayerSpec> epilogue() const override;

    /// The window for an input of known size. It slides over the input or, if transposed, over the output, and
    /// there `after` is negative where the output is longer than the window reaches.
    std::vector<WindowAxis> axes(const Shape& input) const;

    bool transposed;
    Index filters;
    Window window;
    Shape outputPadding;
    ConvOptions options;
};

} // namespace elsa::ml::detail
