#pragma once

#include "elsa/ml/graph/Initializer.h"
#include "elsa/ml/graph/Layer.h"
#include "elsa/ml/layers/Options.h"

#include <optional>
#include <string_view>

namespace elsa::ml {

/// A pointwise function: another layer's `activation` option, or a layer of its own.
class Activation {
public:
    enum Kind { Identity, Relu, LeakyRelu, ClippedRelu, Elu, Sigmoid, Tanh, Softplus, Gelu, Swish };

    /// `alpha` is the slope of `LeakyRelu` (0.01), the ceiling of `ClippedRelu` (6) or the scale of `Elu` (1).
    Activation(Kind kind = Identity, std::optional<double> alpha = {});
    /// "relu", "leaky_relu", ...
    explicit Activation(std::string_view name, std::optional<double> alpha = {});

    Kind kind() const { return kind_; }
    double alpha() const { return alpha_; }
    std::string name() const;

    Layer layer(const NameOptions& options = {}) const;
    operator Layer() const { return layer(); }
    Tensor operator()(const Tensor& input) const { return layer()(input); }

private:
    Kind kind_;
    double alpha_;
};

struct PReluOptions {
    Initializer initializer = Initializer::constant(0.25);
    std::string name = {};
};

/// A leaky ReLU that learns one slope for each channel.
class PRelu : public Layer {
public:
    explicit PRelu(const PReluOptions& options = {});
};

/// Normalises over the channels, at every position.
class Softmax : public Layer {
public:
    explicit Softmax(const NameOptions& options = {});
};

} // namespace elsa::ml
