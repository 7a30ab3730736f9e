#pragma once

#include "elsa/ml/graph/detail/LayerSpec.h"

namespace elsa::ml::detail {

struct ReshapeSpec : LayerSpec {
    explicit ReshapeSpec(Shape sampleShape);

    std::string type() const override { return target == Shape{any} ? "Flatten" : "Reshape"; }
    Config config() const override { return {{"shape", target}}; }
    Shape outputShape(const std::vector<Shape>& inputs) const override;
    std::optional<Footprint> footprint(const Shape& /*input*/, Index /*axis*/) const override { return {}; }

    Shape target;
};

struct SliceSpec : LayerSpec {
    explicit SliceSpec(Range range);

    std::string type() const override { return "Slice"; }
    Config config() const override { return {{"begin", channels.begin}, {"end", channels.end}}; }
    Shape outputShape(const std::vector<Shape>& inputs) const override;

    Range channels;
};

} // namespace elsa::ml::detail
