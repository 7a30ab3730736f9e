#pragma once

#include "elsa/ml/backend/Stream.h"
#include "elsa/ml/layers/Activation.h"

#include <algorithm>
#include <memory>

namespace elsa::ml::detail {

/// One use of a layer in one plan: all that a backend needs to compile it.
struct Operation {
    template <class Spec>
    const Spec& as() const {
        return static_cast<const Spec&>(*spec);
    }
    template <class Spec>
    bool is() const {
        return dynamic_cast<const Spec*>(spec.get()) != nullptr;
    }
    /// The second parameter, or no value.
    Value bias() const { return parameters.size() > 1 ? parameters[1] : Value{}; }
    /// No value if the layer is frozen or has no such parameter.
    Value parameterGradient(std::size_t index) const {
        return index < parameterGradients.size() ? parameterGradients[index] : Value{};
    }

    std::shared_ptr<const LayerSpec> spec;
    /// The graph's node, which keys random draws.
    Index node = 0;
    /// Dropout drops, and batch normalisation uses the batch's statistics.
    bool training = false;
    /// Whether a backward stream follows. If not, nothing is kept for one.
    bool differentiated = false;
    /// What the forward stream applies to its output, if the backend agreed to fuse it.
    Activation fused;
    /// By input: whether its gradient is to be 0 wherever the input is not positive, if the backend agreed to that.
    std::vector<bool> masksGradient;
    /// Those that read its output, after all that is fused. Their values are not set yet.
    std::vector<const Operation*> readers;
    /// Whether Winograd's convolution may be used.
    bool winograd = true;

    std::vector<Value> inputs;
    Shape outputShape;
    std::vector<Value> parameters;
    std::vector<Value> statistics;

    /// These are set for the backward stream, which overwrites the parameters' gradients.
    Value output;
    std::vector<Value> parameterGradients;
    std::vector<bool> wantsGradient;
    /// For a layer that accumulates: what the later readers of its input have given that, if anything.
    Value earlierGradient;
};

/// How one backend computes one operation. It lives only while a plan is compiled: steps keep what they need.
template <class T>
class BackendLayer {
public:
    virtual ~BackendLayer() = default;

    /// Appends the steps that compute the output, in a format of the layer's choice.
    virtual Value compileForwardStream(Stream& stream, const Operation& op) = 0;

    /// Whether it has one input, to whose gradient it adds `earlierGradient`, and then masks the sum if it is asked to.
    virtual bool accumulates() const { return false; }

    /// Appends the steps that compute the gradients, and returns one for each input. Those not wanted may be empty.
    virtual std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) = 0;
};

template <class T>
using BackendLayerPointer = std::unique_ptr<BackendLayer<T>>;

} // namespace elsa::ml::detail
