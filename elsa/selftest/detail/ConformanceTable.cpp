#include "elsa/core/detail/Text.h"
#include "elsa/selftest/detail/Conformance.h"

namespace elsa::detail {
namespace {

using namespace ml;
using Tensors = std::vector<Tensor>;
using Table = std::vector<ConformanceRow>;

Tensor mixed(const Tensor& x, Index channels) {
    const Index rank = std::ssize(x.shape());
    if (rank == 2)
        return Dense(channels)(x);
    return rank == 3 ? Conv1D(channels, 1)(x) : rank == 4 ? Conv2D(channels, 1)(x) : Conv3D(channels, 1)(x);
}

/// A layer on images of one size that is not square, with 1, 3, 8 and 17 channels and batches of 1 and 3. With 8 and
/// 32 channels it also runs after a convolution, and so in the backend's own format.
void add(Table& table, const std::string& name, const Shape& image, const std::function<Layer()>& make,
         std::size_t inputs = 1) {
    struct Case {
        Index batch, channels, hidden;
    };
    for (const auto [batch, channels, hidden] : {Case{3, 1, 0}, {1, 3, 0}, {3, 17, 0}, {3, 3, 8}, {1, 8, 32}}) {
        Shape shape{batch, channels};
        shape.insert(shape.end(), image.begin(), image.end());
        // Statistics over one value say nothing.
        shape[0] = image.empty() ? 5 : batch;
        table.push_back({format("{} on {}{}", name, toString(shape), hidden > 0 ? format(" via {}", hidden) : ""),
                         std::vector(inputs, shape), [=](Tensors x) {
                             x[0] = hidden > 0 ? mixed(x[0], hidden) : x[0];
                             for (std::size_t i = 1; i < x.size() && hidden > 0; ++i)
                                 x[i] = Concatenate()({mixed(x[i], hidden - channels), x[i]});
                             return Tensors{make()(x)};
                         }});
    }
}

void addOnce(Table& table, const std::string& name, const Shape& input, const std::function<Layer()>& make) {
    table.push_back({name + " on " + toString(input), {input}, [=](const Tensors& x) { return Tensors{make()(x)}; }});
}

// The row's name is the code that makes its layer.
#define ROW(image, ...) add(table, #__VA_ARGS__, Shape image, [] { return Layer(__VA_ARGS__); })
#define ONCE(input, ...) addOnce(table, #__VA_ARGS__, Shape input, [] { return Layer(__VA_ARGS__); })

void addConvolutions(Table& table) {
    ROW(({}), Dense(7));
    ROW(({}), Dense(16, {.activation = Activation::Tanh, .bias = false}));
    ROW(({11}), Conv1D(8, 4));
    ROW(({11}), Conv1D(3, 3, {.stride = 2, .padding = Padding::Valid, .dilation = 2}));
    ROW(({7, 10}), Conv2D(1, 3));
    ROW(({7, 10}), Conv2D(16, 3, {.activation = Activation::Relu}));
    ROW(({7, 10}), Conv2D(17, 1, {.bias = false}));
    ROW(({7, 10}), Conv2D(8, {2, 5}, {.stride = {2, 3}}));
    ROW(({7, 10}), Conv2D(3, 3, {.padding = Padding({2, 0}, {1, 3}), .dilation = {1, 2}}));
    ROW(({3, 5, 4}), Conv3D(8, 3));
    ROW(({4, 5, 6}), Conv3D(3, {1, 2, 3}, {.stride = 2, .padding = Padding::Valid, .dilation = {1, 2, 1}}));
    ONCE(({3, 8, 7, 10}), Conv2D(12, 3, {.groups = 4}));
    ONCE(({1, 17, 7, 10}), Conv2D(17, 3, {.stride = 2, .groups = 17}));
    ONCE(({3, 32, 5, 6}), Conv2D(32, 3, {.groups = 32, .activation = Activation::Relu}));
    ONCE(({3, 6, 3, 4, 5}), Conv3D(4, 2, {.groups = 2}));
    ONCE(({2, 16, 1, 1}), Conv2D(16, 3));
    ONCE(({2, 3, 2, 3}), Conv2D(4, 2, {.padding = 3}));
    // oneDNN's tuned kernels are wrong for strided 1x1 windows with few channels.
    ONCE(({1, 3, 16, 16}), Conv2D(2, 1, {.stride = {2, 1}}));
    ONCE(({1, 1, 50}), Conv1D(16, 1, {.stride = 2}));
    ONCE(({3, 4, 9, 12}), Conv2D(8, 1, {.stride = 2}));
    ONCE(({3, 4, 24, 32}), Conv2D(16, 1, {.stride = 2}));
    ROW(({12, 15}), Conv2D(8, 1, {.stride = 3}));
    ROW(({12, 15}), Conv2D(1, 1, {.stride = 2}));

    ROW(({6}), Conv1DTranspose(3, 3, {.stride = 2}));
    ROW(({4, 5}), Conv2DTranspose(16, 2, {.stride = 2}));
    ROW(({4, 5}), Conv2DTranspose(3, {3, 4}, {.stride = {1, 2}, .padding = Padding::Valid, .dilation = {2, 1}}));
    ROW(({4, 5}),
        Conv2DTranspose(8, 3, {.stride = 2, .padding = 1, .activation = Activation::Relu, .outputPadding = 1}));
    ROW(({2, 3, 4}), Conv3DTranspose(8, 2, {.stride = 2, .bias = false}));
    ONCE(({3, 8, 4, 5}), Conv2DTranspose(6, 3, {.stride = 2, .groups = 2}));
    ROW(({4, 5}), Conv2DTranspose(3, 1, {.stride = 3}));
    ROW(({4, 5}), Conv2DTranspose(8, 2, {.stride = 2, .outputPadding = 1}));
    ONCE(({3, 8, 4, 5}), Conv2DTranspose(3, 1, {.stride = 2, .outputPadding = 1}));
}

void addResampling(Table& table) {
    ROW(({11}), MaxPooling1D(3, {.stride = 2, .padding = Padding::Same}));
    ROW(({7, 10}), MaxPooling2D());
    ROW(({7, 10}), MaxPooling2D({3, 2}, {.stride = 1, .padding = 1}));
    ROW(({4, 5, 6}), MaxPooling3D());
    ROW(({11}), AveragePooling1D());
    ROW(({7, 10}), AveragePooling2D(3, {.stride = 2, .padding = Padding::Same}));
    ROW(({4, 5, 6}), AveragePooling3D({1, 2, 3}));
    ROW(({7, 10}), GlobalAveragePooling());
    ROW(({3, 4, 5}), GlobalAveragePooling());
    ROW(({5}), UpSampling1D(3));
    ROW(({5}), UpSampling1D(2, {.interpolation = Interpolation::Linear}));
    ROW(({4, 5}), UpSampling2D());
    ROW(({4, 5}), UpSampling2D({3, 2}, {.interpolation = Interpolation::Linear}));
    ROW(({2, 3, 4}), UpSampling3D({1, 2, 3}));
    ROW(({2, 3, 4}), UpSampling3D(2, {.interpolation = Interpolation::Linear}));
    ROW(({5}), Pad1D(Padding(1, 4), {.mode = PadMode::Reflect}));
    ROW(({4, 5}), Pad2D(Padding({1, 0}, {2, 3})));
    ROW(({3, 4, 5}), Pad3D(2, {.mode = PadMode::Reflect}));
    ROW(({5}), Crop1D(2));
    ROW(({7, 10}), Crop2D(Padding({1, 0}, {2, 3})));
    ROW(({3, 4, 5}), Crop3D(1));
}

void addOthers(Table& table) {
    ROW(({3, 4}), Flatten());
    ROW(({3, 4}), Reshape({2, any, 3}));
    ROW(({3, 4}), Slice(0, 1));
    ONCE(({3, 17, 3, 4}), Slice(5, 13));
    ROW(({3, 4}), Scale(-1.5));
    add(table, "Sum", {3, 4}, [] { return Layer(Sum()); }, 3);
    add(table, "Subtract", {3, 4}, [] { return Layer(Subtract()); }, 2);
    add(table, "Multiply", {3, 4}, [] { return Layer(Multiply()); }, 2);
    add(table, "Concatenate", {3, 4}, [] { return Layer(Concatenate()); }, 3);
    add(table, "Concatenate", {}, [] { return Layer(Concatenate()); }, 2);
    ROW(({}), Softmax());
    ROW(({3, 4}), Softmax());
    ROW(({}), BatchNorm());
    ROW(({9}), BatchNorm({.momentum = 0.5, .activation = Activation::Tanh}));
    ROW(({5, 6}), BatchNorm({.activation = Activation::Relu}));
    ROW(({5, 6}), BatchNorm().freeze());
    ROW(({2, 3, 4}), BatchNorm({.epsilon = 0.1}));
    ROW(({5, 6}), GroupNorm(1));
    ONCE(({3, 8, 2, 3, 4}), GroupNorm(4, {.activation = Activation::Swish}));
    ROW(({5, 6}), Dropout(0.3));
    ROW(({}), PRelu());
    ROW(({5, 6}), PRelu());

    for (const Activation& activation :
         {Activation(), Activation("relu"), Activation("leaky_relu", 0.2), Activation("clipped_relu", 0.7),
          Activation("elu", 0.8), Activation("sigmoid"), Activation("tanh"), Activation("softplus"), Activation("gelu"),
          Activation("swish")}) {
        add(table, activation.name(), {5, 6}, [=] { return activation.layer(); });
        addOnce(table, "Dense with " + activation.name(), {3, 17},
                [=] { return Dense(8, {.activation = activation}); });
    }
}

#undef ROW
#undef ONCE

/// Networks in which backends fuse, fold and skip steps, and the sizes at which the CPU changes kernels.
void addNetworks(Table& table) {
    const auto add = [&](const std::string& name, const Shape& input,
                         const std::function<Tensor(const Tensor&)>& connect) {
        table.push_back(
            {name + " on " + toString(input), {input}, [=](const Tensors& x) { return Tensors{connect(x[0])}; }});
    };
    const ConvOptions relu{.activation = Activation::Relu};
    for (const auto& [from, to] : {std::pair{16, 16}, {48, 32}, {16, 64}, {128, 80}})
        add(format("3x3 from {} to {} channels", from, to), {from > 64 ? 1 : 3, from, from > 64 ? 5 : 9, 14},
            [=](const Tensor& x) { return Conv2D(to, 3, {.activation = Activation("leaky_relu", 0.3)})(x); });
    for (const Index kernel : {1, 3})
        add(format("a narrow first and last layer of {0}x{0}", kernel), {2, 5, 3, 29},
            [=](const Tensor& x) { return Conv2D(2, kernel)(Conv2D(64, kernel, relu)(x)); });
    for (const auto& [from, to] : {std::pair{16, 8}, {64, 32}, {32, 48}})
        add(format("doubling from {} to {} channels", from, to), {2, 3, 3, 11}, [=](const Tensor& x) {
            return Conv2DTranspose(to, 2, {.stride = 2, .activation = Activation::Relu})(Conv2D(from, 1, relu)(x));
        });
    for (const Shape& input : {Shape{2, 2, 6, 10, 18}, Shape{1, 1, 2, 38, 42}, Shape{1, 3, 14, 2, 2}})
        add("a U-Net in 3D", input, [=](const Tensor& x) {
            const Tensor fine = Conv3D(16, 3, relu)(x);
            const Tensor coarse = Conv3DTranspose(16, 2, {.stride = 2})(Conv3D(32, 3, relu)(MaxPooling3D()(fine)));
            return Conv3D(2, 3)(Conv3D(16, 3, relu)(Concatenate()({fine, coarse})));
        });
    add("flat and thin windows in 3D", {3, 2, 1, 7, 9}, [=](const Tensor& x) {
        return Conv3D(3, 1)(Conv3D(16, 3)(Conv3D(48, {1, 3, 3}, relu)(Conv3D(16, {3, 1, 1})(x))));
    });
    for (const Shape& input : {Shape{2, 1, 9, 17}, Shape{1, 6, 5, 67}})
        add("a mixed-scale dense network", input, [](Tensor x) {
            for (const auto& [filters, dilation] : {std::pair{1, 1}, {1, 2}, {3, 5}, {5, 20}, {1, 1}})
                x = Concatenate()({x, Conv2D(filters, 3, {.dilation = dilation, .activation = Activation::Relu})(x)});
            return Conv2D(1, 1)(x);
        });
    add("wide PReLUs between layers of a few channels", {2, 6, 5, 23},
        [](const Tensor& x) { return Conv2D(5, 3)(PRelu().freeze()(Conv2D(16, 3)(PRelu()(Conv2D(32, 3)(x))))); });
    add("a folded normalisation", {2, 16, 6, 7}, [](const Tensor& x) {
        return Conv2D(16, 3).freeze()(BatchNorm({.activation = Activation::Relu})(Conv2D(16, 3)(x)));
    });
    for (const Shape& input : {Shape{3, 1, 6, 10}, Shape{1, 3, 10, 14}})
        add("a U-Net", input, [=](const Tensor& x) {
            const Tensor fine = Conv2D(16, 3, relu)(x);
            const Tensor coarse = Conv2DTranspose(16, 2, {.stride = 2})(Conv2D(32, 3, relu)(MaxPooling2D()(fine)));
            return Conv2D(1, 1)(Conv2D(16, 3, relu)(Concatenate()({fine, coarse})));
        });
    for (const Shape& input : {Shape{2, 16, 6, 14}, Shape{1, 16, 7, 10}, Shape{16, 16, 2, 2}})
        add("poolings among the readers of a wide layer", input, [=](const Tensor& x) {
            const Tensor wide = Conv2D(32, 3, relu)(x), plain = Conv2D(32, 3)(x);
            const Tensor first = MaxPooling2D()(wide), mean = AveragePooling2D()(wide);
            return Sum()({first, mean, MaxPooling2D()(wide), MaxPooling2D()(plain)});
        });
}

void addObjectives(Table& table) {
    using Connect = std::function<Tensor(const Tensor&)>;
    const auto add = [&](const std::string& name, const Connect& last, const Loss& loss, const Optimizer& optimizer) {
        for (const bool weighted : {false, true})
            table.push_back({name + (weighted ? ", weighted" : ""),
                             {{3, 3, 4, 5}},
                             [=](const Tensors& x) { return Tensors{last(Conv2D(4, 3)(x))}; },
                             loss,
                             optimizer,
                             weighted});
    };
    const Connect logits = [](const Tensor& x) { return x; };
    const Connect sigmoid = [](const Tensor& x) { return Activation(Activation::Sigmoid)(x); };
    const Connect softmax = [](const Tensor& x) { return Softmax()(x); };
    // The scale hides the logits, so that the loss takes the probabilities themselves.
    const Connect shares = [](const Tensor& x) { return Scale(0.9)(Softmax()(x)); };
    const Sgd sgd;
    add("MAE", logits, MeanAbsoluteError({.weight = 0.5}), sgd);
    add("Huber", logits, Huber({.delta = 0.6}), sgd);
    for (const auto& [name, last] : {std::pair{"logits", logits}, {"sigmoid", sigmoid}, {"probabilities", shares}})
        add(format("binary cross-entropy of {}", name), last, BinaryCrossEntropy({name[0] == 'l'}), sgd);
    for (const auto& [name, last] : {std::pair{"logits", logits}, {"softmax", softmax}, {"probabilities", shares}}) {
        add(format("categorical cross-entropy of {}", name), last, CategoricalCrossEntropy({name[0] == 'l'}), sgd);
        add(format("sparse cross-entropy of {}", name), last, SparseCategoricalCrossEntropy({name[0] == 'l'}), sgd);
    }
    const MeanSquaredError mse;
    add("SGD with momentum", logits, mse, Sgd({.momentum = 0.9, .weightDecay = 0.1}));
    add("Nesterov", logits, mse, Sgd({.momentum = 0.8, .nesterov = true, .clipValue = 0.05}));
    add("Adam", logits, mse, Adam({.learningRate = 0.01, .schedule = Schedule::cosine(4)}));
    const Connect wideAndTall = [](const Tensor& x) { return Conv2D(24, 1)(Conv2D(8, 3)(x)); };
    add("Muon", wideAndTall, mse, Muon({.learningRate = 0.005, .weightDecay = 0.1}));
    add("AdamW", logits, mse, AdamW({.learningRate = 0.01, .weightDecay = 0.5, .clipNorm = 0.1}));
}

} // namespace

ConformanceRow largeRow() {
    return {"large pooling and normalisation", {{2, 16, 256, 256}}, [](const std::vector<Tensor>& x) {
                const Tensor normalized = BatchNorm()(x[0]);
                return std::vector{Sum()({MaxPooling2D()(x[0]), AveragePooling2D()(normalized)})};
            }};
}

std::vector<ConformanceRow> conformanceTable() {
    Table table;
    for (const auto addRows :
         {addConvolutions, addResampling, addOthers, addNetworks, addObjectives, addExpressionRows})
        addRows(table);
    return table;
}

} // namespace elsa::detail
