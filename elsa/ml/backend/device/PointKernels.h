#pragma once

// Kernels that look at no neighbouring point. Kernels.h states what a kernel is.

#include "elsa/ml/backend/Value.h"
#include "elsa/ml/maths/Activations.h"
#include "elsa/ml/maths/StepState.h"

namespace elsa::ml::detail::device {

struct Sums {
    ELSA_HOST_DEVICE void add(const Sums& other) {
        first += other.first;
        second += other.second;
    }

    double first;
    double second;
};

/// `b` may be null.
struct AddScaled {
    ELSA_HOST_DEVICE void operator()(Index i) const { result[i] = ofA * a[i] + (b != nullptr ? ofB * b[i] : 0); }

    float ofA;
    const float* a;
    float ofB;
    const float* b;
    float* result;
};

struct MultiplyElements {
    ELSA_HOST_DEVICE void operator()(Index i) const { result[i] = a[i] * b[i]; }

    const float* a;
    const float* b;
    float* result;
};

/// With a bias, which may be null, the tensors are channels-last.
struct Activate {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        y[i] = function(bias != nullptr ? x[i] + bias[i % channels] : x[i]);
    }

    ActivationFunction<float> function;
    const float* x;
    const float* bias;
    Index channels;
    float* y;
};

struct ActivationGradient {
    ELSA_HOST_DEVICE void operator()(Index i) const { result[i] = function.slope(known[i]) * gradient[i]; }

    ActivationFunction<float> function;
    const float* known;
    const float* gradient;
    float* result;
};

/// `value`, times the channel's slope wherever `x` is not positive. Channels-last.
struct Gate {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        result[i] = x[i] > 0 ? value[i] : slopes[i % channels] * value[i];
    }

    const float* x;
    const float* value;
    const float* slopes;
    Index channels;
    float* result;
};

/// For each channel of a channels-last tensor: the gradient of a bias or, with `x`, of a `Gate`'s slope.
struct ChannelSums {
    ELSA_HOST_DEVICE Sums term(Index channel, Index row) const {
        const Index i = row * channels + channel;
        return {x == nullptr ? gradient[i] : x[i] > 0 ? 0 : x[i] * gradient[i], 0};
    }
    ELSA_HOST_DEVICE void finish(Index channel, const Sums& sums) const {
        result[channel] = static_cast<float>(sums.first);
    }

    const float* gradient;
    const float* x;
    Index channels;
    float* result;
};

struct Drop {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index perSample = layout.channels * layout.points;
        const Index at = layout.offset(i / perSample, i % perSample / layout.points, i % layout.points);
        y[at] = x[at] * DropoutMask<float>(*state, node, rate)(i / perSample, i % perSample);
    }

    Layout layout;
    const StepState* state;
    Index node;
    double rate;
    const float* x;
    float* y;
};

/// Writes `count` channels from `first` on, between any formats. Each takes the source's channel `shift` further on,
/// or zero if there is none.
struct CopyChannels {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index channel = first + i % count;
        const Index point = i / count % target.points;
        const Index sample = i / count / target.points;
        const Index read = channel + shift;
        to[target.offset(sample, channel, point)] =
            read >= 0 && read < source.channels ? from[source.offset(sample, read, point)] : 0;
    }

    const float* from;
    Layout source;
    float* to;
    Layout target;
    Index first, count, shift;
};

/// One call for each position of a channels-last tensor.
struct NormalizeExponentials {
    ELSA_HOST_DEVICE void operator()(Index position) const {
        const Index begin = position * channels;
        float largest = x[begin];
        float sum = 0;
        for (Index i = begin; i < begin + channels; ++i)
            largest = x[i] > largest ? x[i] : largest;
        for (Index i = begin; i < begin + channels; ++i)
            sum += std::exp(x[i] - largest);
        for (Index i = begin; i < begin + channels; ++i)
            y[i] = std::exp(x[i] - largest) / sum;
    }

    const float* x;
    Index channels;
    float* y;
};

struct SoftmaxGradient {
    ELSA_HOST_DEVICE void operator()(Index position) const {
        const Index begin = position * channels;
        float mean = 0;
        for (Index i = begin; i < begin + channels; ++i)
            mean += y[i] * gradient[i];
        for (Index i = begin; i < begin + channels; ++i)
            result[i] = y[i] * (gradient[i] - mean);
    }

    const float* y;
    const float* gradient;
    Index channels;
    float* result;
};

} // namespace elsa::ml::detail::device
