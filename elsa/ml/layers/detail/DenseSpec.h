#pragma once

#include "elsa/ml/layers/Dense.h"
#include "elsa/ml/layers/detail/ActivationSpecs.h"

namespace elsa::ml::detail {

struct DenseSpec : LayerSpec {
    DenseSpec(Index unitCount, DenseOptions given)
        : units(requireCount("the number of units", unitCount)), options(std::move(given)) {}

    std::string type() const override { return "Dense"; }
    Config config() const override;
    Shape outputShape(const std::vector<Shape>& inputs) const override { return {only(inputs, 0)[0], units}; }
    std::vector<Parameter> parameters(const std::vector<Shape>& inputs) const override;
    std::optional<Footprint> footprint(const Shape& /*input*/, Index /*axis*/) const override { return {}; }
    std::shared_ptr<const LayerSpec> epilogue() const override { return epilogueOf(options.activation); }

    Index units;
    DenseOptions options;
};

} // namespace elsa::ml::detail
