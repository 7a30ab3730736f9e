#pragma once

// The reference kernels that work point by point.

#include "elsa/ml/backend/reference/ReferenceLayer.h"
#include "elsa/ml/layers/detail/ActivationSpecs.h"
#include "elsa/ml/layers/detail/ResizingSpecs.h"

#include <algorithm>

namespace elsa::ml::detail::reference {

template <class T>
class Pointwise {
public:
    explicit Pointwise(const Operation& op)
        : function_(op.as<ActivationSpec>().activation), size_(op.inputs[0].size()) {}

    void forward(const ReferenceArrays<T>& a) const { std::transform(a.input, a.input + size_, a.output, function_); }

    void backward(const ReferenceArrays<T>& a) const {
        const T* known = slopeFollowsFromOutput(function_.kind) ? a.output : a.input;
        for (Index i = 0; i < size_; ++i)
            a.inputGradient[i] = function_.slope(known[i]) * a.outputGradient[i];
    }

private:
    ActivationFunction<T> function_;
    Index size_;
};

template <class T>
class Softmax {
public:
    explicit Softmax(const Operation& op) : layout_(Value{.shape = op.outputShape}.layout()) {}

    void forward(const ReferenceArrays<T>& a) const {
        for (Index position = 0; position < layout_.batch * layout_.points; ++position) {
            T largest = std::numeric_limits<T>::lowest();
            T sum = 0;
            forEachChannel(position, [&](Index i) { largest = std::max(largest, a.input[i]); });
            forEachChannel(position, [&](Index i) { sum += std::exp(a.input[i] - largest); });
            forEachChannel(position, [&](Index i) { a.output[i] = std::exp(a.input[i] - largest) / sum; });
        }
    }

    void backward(const ReferenceArrays<T>& a) const {
        for (Index position = 0; position < layout_.batch * layout_.points; ++position) {
            T mean = 0;
            forEachChannel(position, [&](Index i) { mean += a.output[i] * a.outputGradient[i]; });
            forEachChannel(position, [&](Index i) { a.inputGradient[i] = a.output[i] * (a.outputGradient[i] - mean); });
        }
    }

private:
    template <class F>
    void forEachChannel(Index position, const F& visit) const {
        for (Index channel = 0; channel < layout_.channels; ++channel)
            visit(layout_.offset(position / layout_.points, channel, position % layout_.points));
    }

    Layout layout_;
};

template <class T>
class UpSampling {
public:
    explicit UpSampling(const Operation& op)
        : input_(op.inputs[0].shape), output_(op.outputShape),
          linear_(op.as<UpSamplingSpec>().interpolation == Interpolation::Linear) {}

    void forward(const ReferenceArrays<T>& a) const {
        for (Index y = 0, count = elementCount(output_); y < count; ++y)
            forEachSource(y, [&](Index x, T share) { a.output[y] += share * a.input[x]; });
    }

    void backward(const ReferenceArrays<T>& a) const {
        for (Index y = 0, count = elementCount(output_); y < count; ++y)
            forEachSource(y, [&](Index x, T share) { a.inputGradient[x] += share * a.outputGradient[y]; });
    }

private:
    /// Calls `visit(input, share)` for the corners of the cell that the output `y` lies in.
    template <class F>
    void forEachSource(Index y, const F& visit) const {
        const Index rank = std::ssize(input_);
        for (Index corner = 0; corner < (linear_ ? Index{1} << (rank - 2) : 1); ++corner) {
            Index rest = y;
            Index x = 0;
            Index stride = 1;
            double share = 1;
            for (Index axis = rank - 1; axis >= 2; --axis) {
                const double centre = (rest % output_[axis] + 0.5) * input_[axis] / output_[axis];
                const double at = linear_ ? centre - 0.5 : std::floor(centre);
                const Index neighbour = static_cast<Index>(std::floor(at)) + (corner >> (axis - 2) & 1);
                share *= 1 - std::abs(at - neighbour);
                x += stride * std::clamp<Index>(neighbour, 0, input_[axis] - 1);
                stride *= input_[axis];
                rest /= output_[axis];
            }
            visit(rest * stride + x, static_cast<T>(share));
        }
    }

    Shape input_;
    Shape output_;
    bool linear_;
};

} // namespace elsa::ml::detail::reference
