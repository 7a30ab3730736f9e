#pragma once

// Batch and group normalisation of channels-last tensors.

#include "elsa/ml/backend/device/PointKernels.h"

namespace elsa::ml::detail::device {

/// The elements that share a mean and a variance: a group of one sample or, without groups, a channel of all samples.
struct Sets {
    ELSA_HOST_DEVICE Index count() const { return groups == 0 ? layout.channels : layout.batch * groups; }
    ELSA_HOST_DEVICE Index members() const { return layout.size() / count(); }
    ELSA_HOST_DEVICE Index setOf(Index i) const {
        const Index channel = i % layout.channels;
        return groups == 0 ? channel
                           : i / layout.channels / layout.points * groups + channel / (layout.channels / groups);
    }
    ELSA_HOST_DEVICE Index member(Index set, Index k) const {
        if (groups == 0)
            return k * layout.channels + set;
        const Index width = layout.channels / groups;
        return (set / groups * layout.points + k / width) * layout.channels + set % groups * width + k % width;
    }

    Layout layout;
    Index groups;
};

/// The mean and, unless it is null, the biased variance. Terms count from a set's first member, so little cancels.
struct Moments {
    ELSA_HOST_DEVICE Sums term(Index set, Index k) const {
        const double distance = static_cast<double>(x[sets.member(set, k)]) - x[sets.member(set, 0)];
        return {distance, distance * distance};
    }
    ELSA_HOST_DEVICE void finish(Index set, const Sums& sums) const {
        const auto count = static_cast<double>(sets.members());
        const double shift = sums.first / count;
        mean[set] = static_cast<float>(x[sets.member(set, 0)] + shift);
        if (variance != nullptr)
            variance[set] = static_cast<float>(sums.second / count - shift * shift);
    }

    Sets sets;
    const float* x;
    float* mean;
    float* variance;
};

/// The input, with mean 0 and variance 1 in each set.
struct Standardized {
    ELSA_HOST_DEVICE float factor(Index set) const { return 1 / std::sqrt(variance[set] + epsilon); }
    ELSA_HOST_DEVICE float at(Index i, Index set) const { return (x[i] - mean[set]) * factor(set); }
    ELSA_HOST_DEVICE Index channel(Index i) const { return i % sets.layout.channels; }

    Sets sets;
    float epsilon;
    const float* x;
    const float* mean;
    const float* variance;
    const float* scale;
};

struct Normalize {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        y[i] = function(z.scale[z.channel(i)] * z.at(i, z.sets.setOf(i)) + shift[z.channel(i)]);
    }

    Standardized z;
    const float* shift;
    ActivationFunction<float> function;
    float* y;
};

struct NormalizationWeightSums {
    ELSA_HOST_DEVICE Sums term(Index channel, Index row) const {
        const Index i = row * z.sets.layout.channels + channel;
        return {gradient[i] * z.at(i, z.sets.setOf(i)), gradient[i]};
    }
    ELSA_HOST_DEVICE void finish(Index channel, const Sums& sums) const {
        ofScale[channel] = static_cast<float>(sums.first);
        ofShift[channel] = static_cast<float>(sums.second);
    }

    Standardized z;
    const float* gradient;
    float* ofScale;
    float* ofShift;
};

/// Measured statistics depend on the input too, which removes the gradient's parts along 1 and along z. As a
/// reduction this finds the two `parts` of each set, and as a kernel it removes them, unless they are null.
struct NormalizationGradient {
    ELSA_HOST_DEVICE Sums term(Index set, Index k) const {
        const Index i = z.sets.member(set, k);
        const float scaled = z.scale[z.channel(i)] * gradient[i];
        return {scaled, scaled * z.at(i, set)};
    }
    ELSA_HOST_DEVICE void finish(Index set, const Sums& sums) const {
        parts[2 * set] = static_cast<float>(sums.first / static_cast<double>(z.sets.members()));
        parts[2 * set + 1] = static_cast<float>(sums.second / static_cast<double>(z.sets.members()));
    }

    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index set = z.sets.setOf(i);
        const float removed = parts != nullptr ? parts[2 * set] + parts[2 * set + 1] * z.at(i, set) : 0;
        result[i] = z.factor(set) * (z.scale[z.channel(i)] * gradient[i] - removed);
    }

    Standardized z;
    const float* gradient;
    float* parts;
    float* result;
};

/// From 1 / sqrt(variance + epsilon), which is what cuDNN keeps.
struct VarianceOf {
    ELSA_HOST_DEVICE void operator()(Index c) const {
        const float value = 1 / (inverseDeviation[c] * inverseDeviation[c]) - epsilon;
        variance[c] = value < 0 ? 0 : value;
    }

    const float* inverseDeviation;
    float epsilon;
    float* variance;
};

struct BlendStatistics {
    ELSA_HOST_DEVICE void operator()(Index c) const {
        if (!state->finite())
            return;
        runningMean[c] += momentum * (mean[c] - runningMean[c]);
        runningVariance[c] += momentum * (unbias * variance[c] - runningVariance[c]);
    }

    const StepState* state;
    float momentum, unbias;
    const float* mean;
    const float* variance;
    float* runningMean;
    float* runningVariance;
};

} // namespace elsa::ml::detail::device
