#include "elsa/ml/backend/host/Operator.h"

#include "elsa/ml/layers/detail/OperatorSpec.h"

namespace elsa::ml::detail {
namespace {

/// An operator of the other precision gets converted copies.
template <class Own, class T>
void applyOnHost(const LinearOperator<Own>& op, bool transposed, T* from, T* to) {
    const DataDescriptor& source = transposed ? op.range() : op.domain();
    const DataDescriptor& target = transposed ? op.domain() : op.range();
    if constexpr (std::is_same_v<Own, T>) {
        const auto argument = DataContainer<T>::view(from, source);
        auto result = DataContainer<T>::view(to, target);
        transposed ? op.applyAdjoint(argument, result) : op.apply(argument, result);
    } else {
        std::vector<Own> argument(from, from + source.size());
        std::vector<Own> result(target.size());
        applyOnHost(op, transposed, argument.data(), result.data());
        std::ranges::copy(result, to);
    }
}

template <class T>
class OperatorLayer : public BackendLayer<T> {
public:
    explicit OperatorLayer(OperatorDevice device) : device_(std::move(device)) {}

    Value compileForwardStream(Stream& stream, const Operation& op) override {
        return add(stream, op, false, op.inputs[0], op.outputShape);
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        return {op.wantsGradient[0] ? add(stream, op, true, gradient, op.inputs[0].shape) : Value{}};
    }

private:
    Value add(Stream& stream, const Operation& op, bool transposed, const Value& given, const Shape& shape) const {
        const Value x = stream.as(given, plain);
        Value y = stream.tensor(shape);
        const auto spec = std::static_pointer_cast<const OperatorSpec>(op.spec);
        const bool resident = device_.waitFor && spec->onDevice;
        const auto run = [=, device = device_,
                          sizes = std::pair{imageSize(x.shape), imageSize(shape)}](const Frame& frame) {
            T* from = frame[x];
            T* to = frame[y];
            if (resident)
                device.waitFor(frame[x]);
            for (Index i = 0; i < x.shape[0] * x.shape[1]; ++i, from += sizes.first, to += sizes.second)
                if (!resident)
                    std::visit([&](const auto& held) { applyOnHost(*held.pointer(), transposed, from, to); }, spec->op);
                else if constexpr (std::is_same_v<T, float>)
                    spec->onDevice(device.name, transposed, from, to);
        };
        stream.add({.name = transposed ? "transposed operator" : "operator",
                    .reads = {x},
                    .writes = {y},
                    .run = run,
                    .onHost = !resident,
                    .waits = resident});
        return y;
    }

    OperatorDevice device_;
};

} // namespace

template <class T>
BackendLayerPointer<T> makeOperatorLayer(const Operation& op, const OperatorDevice& device) {
    return op.is<OperatorSpec>() ? std::make_unique<OperatorLayer<T>>(device) : nullptr;
}

template BackendLayerPointer<float> makeOperatorLayer(const Operation&, const OperatorDevice&);
template BackendLayerPointer<double> makeOperatorLayer(const Operation&, const OperatorDevice&);

} // namespace elsa::ml::detail
