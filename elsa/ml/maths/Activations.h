#pragma once

#include "elsa/core/detail/Random.h"
#include "elsa/ml/layers/Activation.h"

#include <cmath>

namespace elsa::ml::detail {

template <class T>
ELSA_HOST_DEVICE T sigmoid(T x) {
    return 1 / (1 + std::exp(-x));
}

/// log(1 + exp(x)), without overflow.
template <class T>
ELSA_HOST_DEVICE T softplus(T x) {
    return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
}

/// Whether the derivative is known from the output alone. The input's memory can then be reused, in training too.
inline bool slopeFollowsFromOutput(Activation::Kind kind) {
    return kind != Activation::Softplus && kind != Activation::Gelu && kind != Activation::Swish;
}

template <class T>
struct ActivationFunction {
    explicit ActivationFunction(const Activation& activation)
        : kind(activation.kind()), alpha(static_cast<T>(activation.alpha())) {}

    ELSA_HOST_DEVICE T operator()(T x) const {
        switch (kind) {
        case Activation::Identity:
            break;
        case Activation::Relu:
            return x < 0 ? 0 : x;
        case Activation::LeakyRelu:
            return x < 0 ? alpha * x : x;
        case Activation::ClippedRelu:
            return x < 0 ? 0 : x > alpha ? alpha : x;
        case Activation::Elu:
            return x < 0 ? alpha * std::expm1(x) : x;
        case Activation::Sigmoid:
            return sigmoid(x);
        case Activation::Tanh:
            return std::tanh(x);
        case Activation::Softplus:
            return softplus(x);
        case Activation::Gelu:
            return x * normalShare(x);
        case Activation::Swish:
            return x * sigmoid(x);
        }
        return x;
    }

    /// The derivative. `v` is the output where `slopeFollowsFromOutput`, else the input.
    ELSA_HOST_DEVICE T slope(T v) const {
        switch (kind) {
        case Activation::Identity:
            break;
        case Activation::Relu:
        case Activation::LeakyRelu:
            return v > 0 ? 1 : alpha;
        case Activation::ClippedRelu:
            return v > 0 && v < alpha ? 1 : 0;
        case Activation::Elu:
            return v > 0 ? 1 : v + alpha;
        case Activation::Sigmoid:
            return v * (1 - v);
        case Activation::Tanh:
            return 1 - v * v;
        case Activation::Softplus:
            return sigmoid(v);
        case Activation::Gelu:
            return normalShare(v) + v * std::exp(-v * v / 2) * T(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
        case Activation::Swish:
            return sigmoid(v) * (1 + v * (1 - sigmoid(v)));
        }
        return 1;
    }

    /// The share of a standard normal distribution below `x`.
    ELSA_HOST_DEVICE static T normalShare(T x) { return std::erfc(-x / T(std::numbers::sqrt2)) / 2; }

    Activation::Kind kind;
    T alpha;
};

} // namespace elsa::ml::detail
