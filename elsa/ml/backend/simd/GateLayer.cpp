#include "elsa/ml/backend/simd/Kernels.h"
#include "elsa/ml/backend/simd/SimdLayers.h"
#include "elsa/ml/layers/detail/ActivationSpecs.h"

namespace elsa::ml::detail {
namespace {

using namespace simd;

class GateLayer : public BackendLayer<float> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        Value y = stream.like(op.inputs[0]);
        stream.add({"prelu",
                    {op.inputs[0], op.parameters[0]},
                    {y},
                    true,
                    [run = kernels().gate, arrays = arraysOf(op, {}, y)](const Frame& frame) { run(arrays(frame)); }});
        return y;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const Value gradient = stream.as(given, op.inputs[0].block);
        const Value result = stream.like(gradient);
        const Value sums = stream.tensor({gateParts * gradient.shape[1]});
        const Value ofSlopes = op.parameterGradient(0);
        stream.add({"prelu gradients",
                    {gradient, op.inputs[0], op.parameters[0]},
                    {result, sums, ofSlopes},
                    true,
                    [=, run = kernels().gateGradients, arrays = arraysOf(op, gradient, result)](const Frame& frame) {
                        run(arrays(frame), frame[sums], frame[ofSlopes]);
                    }});
        return {result};
    }

private:
    static std::function<GateArrays(const Frame&)> arraysOf(const Operation& op, const Value& gradient,
                                                            const Value& result) {
        return [=, x = op.inputs[0], slopes = op.parameters[0]](const Frame& frame) {
            return GateArrays{x.size() / x.shape[1], x.shape[1],      frame[x],
                              frame[slopes],         frame[gradient], frame[result]};
        };
    }
};

} // namespace

BackendLayerPointer<float> makeSimdGate(const Operation& op) {
    const bool fits =
        op.is<PReluSpec>() && op.inputs[0].block == op.outputShape[1] && op.outputShape[1] % kernels().lanes == 0;
    return fits ? std::make_unique<GateLayer>() : nullptr;
}

} // namespace elsa::ml::detail
