#pragma once

// Losses and optimizers. What changes from step to step is read from the `StepState`, so that a step can be replayed.

#include "elsa/ml/backend/device/PointKernels.h"
#include "elsa/ml/maths/Losses.h"
#include "elsa/ml/maths/Updates.h"

namespace elsa::ml::detail::device {

/// One set. Each term also writes its gradient. Tensors are plain, and the weights and the gradient may be null.
struct LossSum {
    ELSA_HOST_DEVICE Sums term(Index /*set*/, Index i) const {
        const float weight = weights != nullptr ? weights[i / termsPerWeight] : 1;
        const float factor = weight * static_cast<float>(scale * state->share);
        if (rule.overClasses()) {
            const Index first = layout.offset(i / layout.points, 0, i % layout.points);
            return {weight * classLoss(rule, prediction + first,
                                       target + (rule.kind == LossRule::Categorical ? first : i), layout.channels,
                                       layout.points, factor, gradient != nullptr ? gradient + first : nullptr),
                    0};
        }
        const LossTerm<float> loss = pointwiseLoss(rule, prediction[i], target[i]);
        if (gradient != nullptr)
            gradient[i] = factor * loss.slope;
        return {weight * loss.value, 0};
    }
    ELSA_HOST_DEVICE void finish(Index /*set*/, const Sums& sums) const {
        state->loss += scale * state->share * sums.first;
    }

    LossRule rule;
    Layout layout;
    double scale;
    Index termsPerWeight;
    const float* prediction;
    const float* target;
    const float* weights;
    float* gradient;
    StepState* state;
};

struct GradientNorm {
    ELSA_HOST_DEVICE Sums term(Index /*set*/, Index i) const { return {gradients[i] * gradients[i], 0}; }
    ELSA_HOST_DEVICE void finish(Index /*set*/, const Sums& sums) const { state->squaredGradientNorm += sums.first; }

    const float* gradients;
    StepState* state;
};

/// What all weights share in one step. Its powers are in double, which is slow on most GPUs, so one thread finds it.
struct PreparedUpdate {
    Update<float> update;
    bool finite;
};

struct PrepareUpdate {
    ELSA_HOST_DEVICE void operator()(Index /*only*/) const { *result = {Update<float>(rule, *state), state->finite()}; }

    UpdateRule rule;
    const StepState* state;
    PreparedUpdate* result;
};

/// A part of the flat buffers.
struct Trained {
    const PreparedUpdate* step;
    float* weights;
    const float* gradients;
    float* moments;
};

struct UpdateElements {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        if (!part.step->finite)
            return;
        if (sgd)
            part.step->update.sgd(part.weights[i], part.gradients[i], part.moments[i]);
        else
            part.step->update.adam(part.weights[i], part.gradients[i], part.moments[i], part.moments[second + i]);
    }

    Trained part;
    bool sgd;
    /// How far the second moments lie from the first.
    Index second;
};

/// As a reduction it finds Muon's direction and the `scale` that starts the iteration; as a kernel it applies that.
struct MuonDirection {
    ELSA_HOST_DEVICE Sums term(Index /*set*/, Index i) const {
        direction[i] = part.step->finite ? part.step->update.muonDirection(part.gradients[i], part.moments[i]) : 0;
        return {direction[i] * direction[i], 0};
    }
    ELSA_HOST_DEVICE void finish(Index /*set*/, const Sums& sums) const {
        *scale = static_cast<float>(NewtonSchulz::scale(sums.first));
    }

    ELSA_HOST_DEVICE void operator()(Index i) const { direction[i] *= *scale; }

    Trained part;
    float* direction;
    float* scale;
};

/// Replaces the square of the Gram matrix by the polynomial.
struct MuonPolynomial {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        square[i] = NewtonSchulz::polynomial(i % (side + 1) == 0, gram[i], square[i]);
    }

    Index side;
    const float* gram;
    float* square;
};

struct MuonUpdate {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        if (part.step->finite)
            part.step->update.muon(part.weights[i], gain * direction[i]);
    }

    Trained part;
    float gain;
    const float* direction;
};

} // namespace elsa::ml::detail::device
