#include "elsa/core/detail/Text.h"
#include "elsa/ml/backend/simd/Kernels.h"
#include "elsa/ml/backend/simd/SimdLayers.h"
#include "elsa/ml/layers/detail/PoolingSpec.h"

namespace elsa::ml::detail {
namespace {

using namespace simd;

class HalvingLayer : public BackendLayer<float> {
public:
    explicit HalvingLayer(const Shape& output) : sizes_{imageOf(output), output[1], output.size() == 5 ? 4 : 2} {}

    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const Value input = op.inputs[0];
        if (const auto made = stream.halved.find(input.id);
            made != stream.halved.end() && made->second.shape == op.outputShape)
            return made->second;
        Value output = stream.tensor(op.outputShape, sizes_.channels);
        stream.add({format("pooling (halving:{})", kernels().name),
                    {input},
                    {output},
                    false,
                    [=, run = kernels().halve, arrays = sizes_](const Frame& frame) mutable {
                        arrays.input = frame[input];
                        run(arrays, frame[output]);
                    }});
        return output;
    }

    bool accumulates() const override { return true; }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const Value input = op.inputs[0], gradient = stream.as(given, sizes_.channels), result = stream.like(input);
        const Value earlier = op.earlierGradient ? stream.as(op.earlierGradient, input.block) : Value{};
        stream.add({format("pooling gradient (halving:{})", kernels().name),
                    {earlier, gradient, input},
                    {result},
                    static_cast<bool>(earlier),
                    [=, run = kernels().halvingGradient, arrays = sizes_,
                     masked = static_cast<bool>(op.masksGradient[0])](const Frame& frame) mutable {
                        arrays.input = frame[input];
                        run(arrays, {frame[gradient], frame[earlier], frame[result], masked});
                    }});
        return {result};
    }

private:
    HalvingArrays sizes_;
};

} // namespace

bool halves(const Operation& op, const Shape& input) {
    if (!op.is<PoolingSpec>() || !op.as<PoolingSpec>().maximum || input.size() < 4)
        return false;
    const auto isPair = [](const WindowAxis& axis) {
        return axis.kernel == 2 && axis.stride == 2 && axis.dilation == 1 && axis.before == 0 && axis.after == 0;
    };
    return std::ranges::all_of(op.as<PoolingSpec>().axes(input), isPair) &&
           std::all_of(input.begin() + 2, input.end(), [](Index size) { return size % 2 == 0; });
}

BackendLayerPointer<float> makeSimdHalving(const Operation& op) {
    const bool fits = op.is<PoolingSpec>() && halves(op, op.inputs[0].shape) &&
                      op.inputs[0].block == op.outputShape[1] && op.outputShape[1] % kernels().lanes == 0;
    return fits ? std::make_unique<HalvingLayer>(op.outputShape) : nullptr;
}

} // namespace elsa::ml::detail
