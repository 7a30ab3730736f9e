#include "elsa/ml/layers/detail/ActivationSpecs.h"

#include "elsa/ml/layers/detail/Builtins.h"

#include "elsa/core/detail/Names.h"

namespace elsa::ml {
namespace {

constexpr detail::Names<Activation::Kind, 10> names{
    "activation",
    {"identity", "relu", "leaky_relu", "clipped_relu", "elu", "sigmoid", "tanh", "softplus", "gelu", "swish"}};

/// 0 for the kinds that have no `alpha`.
double defaultAlpha(Activation::Kind kind) {
    return kind == Activation::LeakyRelu ? 0.01 : kind == Activation::ClippedRelu ? 6 : kind == Activation::Elu ? 1 : 0;
}

} // namespace

Activation::Activation(Kind kind, std::optional<double> alpha)
    : kind_(kind), alpha_(alpha.value_or(defaultAlpha(kind))) {
    if (defaultAlpha(kind) == 0 && alpha_ != 0)
        detail::fail("Activation: {} takes no alpha, got {}", name(), alpha_);
    detail::requireWithin("an activation's alpha", alpha_, 0, 1e30);
}

Activation::Activation(std::string_view name, std::optional<double> alpha) : Activation(names.parse(name), alpha) {}

std::string Activation::name() const {
    return names[kind_];
}

Layer Activation::layer(const NameOptions& options) const {
    return {std::make_shared<detail::ActivationSpec>(*this), options.name};
}

PRelu::PRelu(const PReluOptions& options)
    : Layer(std::make_shared<detail::PReluSpec>(options.initializer), options.name) {}

Softmax::Softmax(const NameOptions& options) : Layer(std::make_shared<detail::SoftmaxSpec>(), options.name) {}

namespace detail {

Config withActivation(Config config, const Activation& activation) {
    config.set("activation", activation.name());
    config.set("alpha", activation.alpha());
    return config;
}

Activation activationFrom(const Config& config) {
    return Activation(config.text("activation"), config.number("alpha"));
}

std::shared_ptr<const LayerSpec> epilogueOf(const Activation& activation) {
    return activation.kind() == Activation::Identity ? nullptr : std::make_shared<ActivationSpec>(activation);
}

void registerActivations(LayerRegistry& registry) {
    registry.add("Activation",
                 [](const Config& config, const std::string& name) { return activationFrom(config).layer({name}); });
    registry.add("PRelu", buildPlain<PRelu>);
    registry.add("Softmax", buildPlain<Softmax>);
}

} // namespace detail
} // namespace elsa::ml
