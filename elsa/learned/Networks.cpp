#include "elsa/learned/Networks.h"

#include "elsa/core/Operators.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/learned/Layers.h"
#include "elsa/ml/graph/detail/LayerSpec.h"
#include "elsa/ml/layers/Convolution.h"
#include "elsa/ml/layers/Merge.h"
#include "elsa/ml/layers/Resizing.h"
#include "elsa/ml/layers/Shaping.h"
#include "elsa/ml/training/Models.h"

namespace elsa::ml::models {
namespace {

using namespace detail;

Tensor dataOf(const elsa::Projector& projector) {
    Shape shape = projector.range().shape();
    shape.insert(shape.begin(), 1);
    return Input(shape, "line_integrals");
}

/// In two or three dimensions, as the input is.
template <template <int> class L, class... Arguments>
Tensor connect(const Tensor& x, const Arguments&... arguments) {
    return x.shape().size() == 4 ? L<2>(arguments...)(x) : L<3>(arguments...)(x);
}

/// One of Learned Primal-Dual's small networks. A memory that is still zeros is left out.
Tensor updated(const std::optional<Tensor>& memory, std::vector<Tensor> inputs, const PrimalDualOptions& network,
               const std::string& name) {
    if (memory)
        inputs.insert(inputs.begin(), *memory);
    Tensor x = inputs.size() > 1 ? Concatenate()(inputs) : inputs[0];
    for (const char* part : {"a", "b"})
        x = PRelu({.name = name + part + "_prelu"})(
            connect<Conv>(x, network.width, 3, ConvOptions{.name = name + part}));
    // Each iteration starts by changing little. Small first weights would do that too, but not for long, since an
    // optimizer's steps are as large for them as for the others.
    x = Scale(0.03)(connect<Conv>(x, network.memory, 3, ConvOptions{.name = name + "c"}));
    return memory ? Sum()({*memory, x}) : x;
}

} // namespace

Model<float> fbpUNet(const elsa::Projector& projector, const FbpUNetOptions& network, const ModelOptions& options) {
    const double scale = requireWithin("fbpUNet: the scale", network.scale, 1e-20, 1e20);
    Model<float> corrector =
        unet({.width = network.width, .depth = network.depth, .dimensions = projector.domain().rank()},
             {.device = "cpu", .seed = options.seed});
    corrector.setParameter("out.weight", corrector.parameter("out.weight") * 0);
    Shape missing;
    for (const Index size : projector.domain().shape())
        missing.push_back(roundUp(size, Index{1} << network.depth) - size);
    const Padding rim(0, missing);

    const Tensor data = dataOf(projector);
    const Tensor image = Fbp(projector, {network.filter})(data);
    const Tensor correction = connect<Crop>(corrector(connect<Pad>(Scale(1 / scale)(image), rim)), rim);
    return {data, Sum()({image, Scale(scale)(correction)}), options};
}

Model<float> filteredFbp(const elsa::Projector& projector, Index taps, const ModelOptions& options) {
    if (requireCount("filteredFbp: the number of taps", taps) % 2 == 0)
        fail("filteredFbp: the number of taps must be odd, got {}", taps);
    Shape kernel(projector.range().rank(), 1);
    kernel.back() = taps;
    const Tensor data = dataOf(projector);
    const ConvOptions filter{.bias = false, .initializer = Initializer::zeros(), .name = "filter"};
    Model<float> model(data, Fbp(projector)(connect<Conv>(data, 1, kernel, filter)), options);
    DataContainer<float> impulse = model.parameter("filter.weight");
    impulse[taps / 2] = 1;
    model.setParameter("filter.weight", impulse);
    return model;
}

Model<float> learnedPrimalDual(const elsa::Projector& projector, const PrimalDualOptions& network,
                               const ModelOptions& options) {
    requireWithin("learnedPrimalDual: the number of iterations", network.iterations, 1, 200);
    requireCount("learnedPrimalDual: the memory", network.memory, 2);
    const double scale = requireWithin("learnedPrimalDual: the scale", network.scale, 1e-20, 1e20);
    // The layers see an operator of norm 1, whatever the unit of length.
    const double norm = requireWithin("learnedPrimalDual: the projector's norm", operatorNorm(projector), 1e-20, 1e20);
    const Layer forth = Projector(projector, {"project"});
    const Layer back = BackProjector(projector, {"back_project"});
    // Residuals and their back-projections are small beside the data and the image.
    constexpr double gain = 10;

    const Tensor input = dataOf(projector);
    const Tensor data = Scale(1 / (norm * scale))(input);
    std::optional<Tensor> primal;
    std::optional<Tensor> dual;
    if (network.fromFbp && !std::holds_alternative<VectorBeam>(projector.geometry()))
        primal = Concatenate()(std::vector(network.memory, Scale(1 / scale)(Fbp(projector, {Filter::Hann})(input))));
    for (Index i = 1; i <= network.iterations; ++i) {
        std::vector<Tensor> known;
        if (primal)
            known.push_back(Scale(gain)(Subtract()({Scale(1 / norm)(forth(Slice(1, 2)(*primal))), data})));
        known.push_back(data);
        dual = updated(dual, known, network, format("dual{}", i));
        primal = updated(primal, {Scale(gain / norm)(back(Slice(0, 1)(*dual)))}, network, format("primal{}", i));
    }
    return {input, Scale(scale)(Slice(0, 1)(primal.value())), options};
}

} // namespace elsa::ml::models
