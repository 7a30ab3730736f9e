#include "elsa/ml/layers/detail/NormalizationSpecs.h"

#include "elsa/ml/layers/detail/Builtins.h"

namespace elsa::ml {
namespace detail {

NormalizationSpec::NormalizationSpec(double small, const Activation& function)
    : epsilon(requireWithin("epsilon", small, 1e-30, 1e30)), activation(function) {}

std::vector<Parameter> NormalizationSpec::parameters(const std::vector<Shape>& inputs) const {
    return {{"weight", {inputs[0][1]}, Initializer::ones()}, {"bias", {inputs[0][1]}}};
}

BatchNormSpec::BatchNormSpec(const BatchNormOptions& options)
    : NormalizationSpec(options.epsilon, options.activation),
      momentum(requireWithin("the momentum", options.momentum, 0, 1)) {}

Config BatchNormSpec::config() const {
    Config config = NormalizationSpec::config();
    config.set("momentum", momentum);
    return config;
}

std::vector<Parameter> BatchNormSpec::statistics(const std::vector<Shape>& inputs) const {
    return {{"running_mean", {inputs[0][1]}}, {"running_var", {inputs[0][1]}, Initializer::ones()}};
}

GroupNormSpec::GroupNormSpec(Index groupCount, const GroupNormOptions& options)
    : NormalizationSpec(options.epsilon, options.activation), groups(requireCount("the number of groups", groupCount)) {
}

Config GroupNormSpec::config() const {
    Config config = NormalizationSpec::config();
    config.set("groups", groups);
    return config;
}

Shape GroupNormSpec::outputShape(const std::vector<Shape>& inputs) const {
    if (only(inputs)[1] % groups != 0)
        fail<ShapeError>("{} groups do not divide the channels of the input {}", groups, toString(inputs[0]));
    return inputs[0];
}

void registerNormalizations(LayerRegistry& registry) {
    registry.add("BatchNorm", [](const Config& config, const std::string& name) {
        return BatchNorm({config.number("momentum"), config.number("epsilon"), activationFrom(config), name});
    });
    registry.add("GroupNorm", [](const Config& config, const std::string& name) {
        return GroupNorm(config.integer("groups"), {config.number("epsilon"), activationFrom(config), name});
    });
}

} // namespace detail

BatchNorm::BatchNorm(const BatchNormOptions& options)
    : Layer(std::make_shared<detail::BatchNormSpec>(options), options.name) {}

GroupNorm::GroupNorm(Index groups, const GroupNormOptions& options)
    : Layer(std::make_shared<detail::GroupNormSpec>(groups, options), options.name) {}

} // namespace elsa::ml
