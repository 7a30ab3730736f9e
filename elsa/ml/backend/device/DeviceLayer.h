#pragma once

#include "elsa/ml/backend/Backend.h"
#include "elsa/ml/backend/device/Queue.h"

namespace elsa::ml::detail::device {

/// Appends steps that queue one kernel each. A step's function gives the kernel its addresses.
struct Steps {
    using Values = std::vector<Value>;

    void each(const char* name, Values reads, Values writes, bool inPlace, Index count,
              std::function<Kernel(const Frame&)> make) const;
    void sums(const char* name, Values reads, Values writes, Index sets, Index terms,
              std::function<Reduction(const Frame&)> make) const;
    /// The same steps, for another phase.
    Steps in(Phase other) const { return {queue, stream, other}; }

    Value channelsLast(const Value& value) const { return stream.as(value, value.shape[1]); }
    Value channelsLast(const Shape& shape) const { return stream.tensor(shape, shape[1]); }

    /// The fields are those of the kernel of the same name.
    void copyChannels(const char* name, const Value& from, const Value& to, Range channels, Index shift) const;
    Value addScaled(double ofA, const Value& a, double ofB, const Value& b, const Value& result) const;
    /// `x` itself if there is nothing to do.
    Value activate(const Value& x, const Value& bias, const Activation& activation) const;
    /// Nothing if there is no `result`.
    void channelSums(const Value& gradient, const Value& x, const Value& result) const;
    /// `maps` has one entry for each image axis.
    Value resample(std::vector<AxisMap> maps, bool transposed, const Value& from, const Shape& shape) const;

    Queue& queue;
    Stream& stream;
    Phase phase = stream.phase;
};

/// A layer that computes on a `Queue`. Tensors are channels-last wherever a kernel cares.
class DeviceLayer : public BackendLayer<float> {
public:
    explicit DeviceLayer(Queue& queue) : queue_(queue) {}

    Value compileForwardStream(Stream& stream, const Operation& op) final { return forward({queue_, stream}, op); }
    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) final {
        return backward({queue_, stream}, op, gradient);
    }

private:
    virtual Value forward(const Steps& steps, const Operation& op) = 0;
    virtual std::vector<Value> backward(const Steps& steps, const Operation& op, const Value& gradient) = 0;

    Queue& queue_;
};

// Each of these knows the layers of one file, and gives null for others.
BackendLayerPointer<float> makeWeighted(Queue& queue, const Operation& op);
BackendLayerPointer<float> makePointwise(Queue& queue, const Operation& op);
BackendLayerPointer<float> makeResampling(Queue& queue, const Operation& op);
BackendLayerPointer<float> makeNormalization(Queue& queue, const Operation& op);

void addLoss(const Steps& steps, const LossRule& rule, const LossValues& values);
void addUpdate(const Steps& steps, const UpdateRule& rule, const UpdateValues& values);

} // namespace elsa::ml::detail::device
