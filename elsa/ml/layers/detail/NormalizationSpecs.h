#pragma once

#include "elsa/ml/layers/Normalization.h"
#include "elsa/ml/layers/detail/ActivationSpecs.h"

namespace elsa::ml::detail {

/// Both kinds learn a scale and a shift for each channel.
struct NormalizationSpec : LayerSpec {
    NormalizationSpec(double small, const Activation& function);

    Config config() const override { return withActivation({{"epsilon", epsilon}}, activation); }
    std::vector<Parameter> parameters(const std::vector<Shape>& inputs) const override;
    std::shared_ptr<const LayerSpec> epilogue() const override { return epilogueOf(activation); }

    double epsilon;
    Activation activation;
};

struct BatchNormSpec : NormalizationSpec {
    explicit BatchNormSpec(const BatchNormOptions& options);

    std::string type() const override { return "BatchNorm"; }
    Config config() const override;
    std::vector<Parameter> statistics(const std::vector<Shape>& inputs) const override;

    double momentum;
};

struct GroupNormSpec : NormalizationSpec {
    GroupNormSpec(Index groupCount, const GroupNormOptions& options);

    std::string type() const override { return "GroupNorm"; }
    Config config() const override;
    Shape outputShape(const std::vector<Shape>& inputs) const override;
    std::optional<Footprint> footprint(const Shape& /*input*/, Index /*axis*/) const override { return {}; }

    Index groups;
};

} // namespace elsa::ml::detail
