#pragma once

#include "elsa/ml/maths/Activations.h"

namespace elsa::ml::detail {

struct LossRule {
    /// With `Given`, an expression has computed the loss.
    enum Kind { Squared, Absolute, Huber, Binary, Categorical, SparseCategorical, Given };

    Kind kind = Squared;
    /// This output's share in a model's loss.
    double weight = 1;
    double delta = 1;
    bool fromLogits = false;

    /// Whether the channels are classes, which give one term together.
    ELSA_HOST_DEVICE bool overClasses() const { return kind == Categorical || kind == SparseCategorical; }
};

/// One term of a loss, and its derivative by the prediction.
template <class T>
struct LossTerm {
    T value;
    T slope;
};

/// Keeps the logarithm of a probability of 0, and its derivative, finite. A negative probability stays an error.
template <class T>
ELSA_HOST_DEVICE T aboveZero(T probability) {
    return probability >= 0 && probability < T(1e-12) ? T(1e-12) : probability;
}

template <class T>
ELSA_HOST_DEVICE LossTerm<T> pointwiseLoss(const LossRule& rule, T prediction, T target) {
    if (rule.kind == LossRule::Given)
        return {prediction, 1};
    const T error = prediction - target;
    if (rule.kind == LossRule::Squared)
        return {error * error, 2 * error};
    // Without a branch on the sign, which no processor could foresee.
    if (rule.kind == LossRule::Absolute)
        return {std::abs(error), static_cast<T>(static_cast<int>(error > 0) - static_cast<int>(error < 0))};
    if (rule.kind == LossRule::Huber) {
        const T size = std::abs(error), delta = static_cast<T>(rule.delta);
        const T within = delta < size ? delta : size;
        return {within * (size - within / 2), std::copysign(within, error)};
    }
    if (rule.fromLogits)
        return {softplus(prediction) - target * prediction, sigmoid(prediction) - target};
    const T yes = aboveZero(prediction);
    const T no = aboveZero(1 - prediction);
    return {-target * std::log(yes) - (1 - target) * std::log(no), error / (yes * no)};
}

/// The cross-entropy at one position, whose classes lie `stride` apart. `target` points at one label or at the first
/// class. If there is a `gradient`, it gets the derivatives times `scale`.
template <class T>
ELSA_HOST_DEVICE T classLoss(const LossRule& rule, const T* prediction, const T* target, Index classes, Index stride,
                             T scale, T* gradient) {
    const auto share = [&](Index c) {
        return rule.kind == LossRule::Categorical ? target[c * stride] : static_cast<T>(static_cast<T>(c) == *target);
    };
    T largest = prediction[0];
    T sum = 0;
    T shares = 0;
    if (rule.fromLogits) {
        for (Index c = 1; c < classes; ++c)
            largest = prediction[c * stride] > largest ? prediction[c * stride] : largest;
        for (Index c = 0; c < classes; ++c) {
            sum += std::exp(prediction[c * stride] - largest);
            shares += share(c);
        }
    }
    T value = 0;
    for (Index c = 0; c < classes; ++c) {
        const T p = prediction[c * stride];
        const T logarithm = rule.fromLogits ? p - largest - std::log(sum) : std::log(aboveZero(p));
        value -= share(c) * logarithm;
        if (gradient != nullptr)
            gradient[c * stride] =
                scale * (rule.fromLogits ? shares * std::exp(logarithm) - share(c) : -share(c) / aboveZero(p));
    }
    return value;
}

} // namespace elsa::ml::detail
