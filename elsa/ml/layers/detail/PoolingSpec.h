#pragma once

#include "elsa/ml/layers/detail/Window.h"

namespace elsa::ml::detail {

struct PoolingSpec : LayerSpec {
    /// Without a window it is the global average.
    PoolingSpec(bool takesMaximum, std::optional<Window> slidingWindow);

    std::string type() const override;
    Config config() const override { return window ? window->config() : Config(); }
    Shape outputShape(const std::vector<Shape>& inputs) const override;
    std::optional<Footprint> footprint(const Shape& input, Index axis) const override;

    /// The window for an input of known size.
    std::vector<WindowAxis> axes(const Shape& input) const;

    bool maximum;
    std::optional<Window> window;
};

} // namespace elsa::ml::detail
