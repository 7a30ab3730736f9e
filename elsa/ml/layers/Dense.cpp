#include "elsa/ml/layers/detail/DenseSpec.h"

#include "elsa/ml/layers/detail/Builtins.h"

namespace elsa::ml {

Dense::Dense(Index units, const DenseOptions& options)
    : Layer(std::make_shared<detail::DenseSpec>(units, options), options.name) {}

namespace detail {

Config DenseSpec::config() const {
    return withActivation({{"units", units}, {"bias", options.bias}}, options.activation);
}

std::vector<Parameter> DenseSpec::parameters(const std::vector<Shape>& inputs) const {
    const Initializer::Fan fan{static_cast<double>(inputs[0][1]), static_cast<double>(units)};
    std::vector<Parameter> result{{"weight", {units, inputs[0][1]}, options.initializer, fan}};
    if (options.bias)
        result.push_back({"bias", {units}, options.biasInitializer, fan});
    return result;
}

void registerDense(LayerRegistry& registry) {
    registry.add("Dense", [](const Config& config, const std::string& name) {
        return Dense(config.integer("units"),
                     {.activation = activationFrom(config), .bias = config.flag("bias"), .name = name});
    });
}

} // namespace detail
} // namespace elsa::ml
