#pragma once

#include "elsa/ml/graph/detail/LayerSpec.h"
#include "elsa/ml/layers/Custom.h"

namespace elsa::ml::detail {

template <class T>
struct CustomSpec : LayerSpec {
    explicit CustomSpec(std::shared_ptr<const CustomLayer<T>> own) : layer(std::move(own)) {
        if (!layer)
            fail("Custom: got a null pointer, expected a layer");
    }

    std::string type() const override { return layer->type(); }
    Config config() const override { return layer->config(); }
    Shape outputShape(const std::vector<Shape>& inputs) const override { return layer->outputShape(inputs); }
    std::vector<Parameter> parameters(const std::vector<Shape>& inputs) const override {
        return layer->parameters(inputs);
    }
    std::optional<Footprint> footprint(const Shape& /*input*/, Index axis) const override {
        return layer->footprint(axis);
    }

    std::shared_ptr<const CustomLayer<T>> layer;
};

} // namespace elsa::ml::detail
