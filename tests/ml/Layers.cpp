// Values worked out by hand, which pin down each layer's conventions.

#include "elsa/ml.h"
#include "tests/support/Support.h"

#include <numbers>
#include <numeric>

namespace elsa::test {
namespace {

using namespace ml;

void checkLayer(const Layer& layer, const Arrays<float>& inputs, const Array& expected,
                const std::map<std::string, std::vector<float>>& parameters = {},
                PropagationKind kind = PropagationKind::Inference) {
    for (const std::string device : {"cpu", "reference"}) {
        INFO(layer.type(), " on ", device);
        LayerRunner<float> runner(layer, {.device = device});
        runner.setInputs(inputs);
        runner.setOutputGradient(expected);
        runner.compile(kind);
        for (const auto& [name, values] : parameters)
            runner.setParameter(name, {runner.parameter(name).shape(), values});
        runner.propagate();
        CHECK(relativeError(runner.output(), expected) < 1e-5);
    }
}

Array line(const std::vector<float>& values) {
    return {{1, 1, std::ssize(values)}, values};
}

TEST_CASE("layers: convolution does not flip its kernel, and 'same' pads more at the end") {
    const Array x = line({1, 2, 3, 4, 5});
    checkLayer(Conv1D(1, 3), x, line({210.5, 321.5, 432.5, 543.5, 54.5}), {{"weight", {1, 10, 100}}, {"bias", {0.5}}});
    checkLayer(Conv1D(1, 2), x, line({21, 32, 43, 54, 5}), {{"weight", {1, 10}}});
    checkLayer(Conv1D(1, 2, {.stride = 2, .padding = Padding::Valid, .dilation = 2}), x, line({31, 53}),
               {{"weight", {1, 10}}});
    checkLayer(Conv2D(2, 1, {.groups = 2}), Array({1, 4, 1, 1}, {1, 2, 3, 4}), {{1, 2, 1, 1}, {21, 4300}},
               {{"weight", {1, 10, 100, 1000}}});
    checkLayer(Conv1DTranspose(1, 3, {.stride = 2, .padding = Padding::Valid}), line({1, 2}),
               line({1, 10, 102, 20, 200}), {{"weight", {1, 10, 100}}});
    checkLayer(Conv1DTranspose(2, 1), Array({1, 2, 1}, {1, 2}), {{1, 2, 1}, {201, 2010}},
               {{"weight", {1, 10, 100, 1000}}});
    checkLayer(Dense(2), Array({1, 2}, {1, 2}), {{1, 2}, {22, 2102}},
               {{"weight", {1, 10, 100, 1000}}, {"bias", {1, 2}}});
}

TEST_CASE("layers: pooling, upsampling, padding and cropping") {
    const Array x = line({-1, -4, -2, -8});
    checkLayer(MaxPooling1D(3, {.stride = 1, .padding = Padding::Same}), x, line({-1, -1, -2, -2}));
    checkLayer(AveragePooling1D(2, {.padding = 1}), x, line({-1, -3, -8}));
    checkLayer(GlobalAveragePooling(), x, {{1, 1}, {-3.75}});
    checkLayer(UpSampling1D(2), line({0, 4}), line({0, 0, 4, 4}));
    checkLayer(UpSampling1D(2, {.interpolation = Interpolation::Linear}), line({0, 4}), line({0, 1, 3, 4}));
    checkLayer(Pad1D(Padding(2, 1), {.mode = PadMode::Reflect}), x, line({-2, -4, -1, -4, -2, -8, -2}));
    checkLayer(Pad2D(Padding({1, 0}, {0, 1})), Array({1, 1, 1, 2}, {1, 2}), {{1, 1, 2, 3}, {0, 0, 0, 1, 2, 0}});
    checkLayer(Crop1D(Padding(1, 2)), x, line({-4}));
}

TEST_CASE("layers: merging and shaping") {
    const Array a({2, 1, 2}, {1, 2, 3, 4});
    const Array b({2, 1, 2}, {10, 20, 30, 40});
    const Array both({2, 2, 2}, {1, 2, 10, 20, 3, 4, 30, 40});
    checkLayer(Sum(), {a, b, a}, {{2, 1, 2}, {12, 24, 36, 48}});
    checkLayer(Subtract(), {b, a}, a * 9);
    checkLayer(Multiply(), {a, b}, {{2, 1, 2}, {10, 40, 90, 160}});
    checkLayer(Scale(10), a, b);
    checkLayer(Concatenate(), {a, b}, both);
    checkLayer(Slice(1, 2), both, b);
    checkLayer(Flatten(), both, both.reshaped({2, 4}));
    checkLayer(Reshape({any, 1, 1}), both, both.reshaped({2, 4, 1, 1}));
}

TEST_CASE("layers: activations and softmax") {
    const Array x = line({-1, 0.5, 8});
    checkLayer(Activation("relu"), x, line({0, 0.5, 8}));
    checkLayer(Activation("leaky_relu"), x, line({-0.01, 0.5, 8}));
    checkLayer(Activation("clipped_relu"), x, line({0, 0.5, 6}));
    checkLayer(Activation("elu"), x, line({-0.632121, 0.5, 8}));
    checkLayer(Activation("sigmoid"), x, line({0.268941, 0.622459, 0.999665}));
    checkLayer(Activation("tanh"), x, line({-0.761594, 0.462117, 1}));
    checkLayer(Activation("softplus"), x, line({0.313262, 0.974077, 8.000335}));
    checkLayer(Activation("gelu"), x, line({-0.158655, 0.345731, 8}));
    checkLayer(Activation("swish"), x, line({-0.268941, 0.311230, 7.997317}));
    checkLayer(Activation("softplus"), line({-200, 200}), line({0, 200}));
    checkLayer(PRelu(), Array({1, 2, 2}, {-1, 1, -1, 1}), {{1, 2, 2}, {-2, 1, -3, 1}}, {{"weight", {2, 3}}});
    checkLayer(Softmax(), Array({1, 2, 2}, {1000, 0, 1000, std::log(3.0F)}), {{1, 2, 2}, {0.5, 0.25, 0.5, 0.75}});
}

TEST_CASE("layers: normalisation") {
    const Array x({2, 2, 1}, {1, 10, 3, 30});
    checkLayer(BatchNorm({.epsilon = 1e-9}), x, {{2, 2, 1}, {-2, 4, 2, 6}}, {{"weight", {2, 1}}, {"bias", {0, 5}}},
               PropagationKind::Training);
    checkLayer(BatchNorm({.epsilon = 1}), x, {{2, 2, 1}, {0, 10, 1, 30}},
               {{"running_mean", {1, 0}}, {"running_var", {3, 0}}});
    checkLayer(GroupNorm(1, {.epsilon = 1e-9}), x, {{2, 2, 1}, {-1, 1, -1, 1}});

    for (const char* device : {"cpu", "reference"}) {
        Sequential<float> model({2, 1}, {BatchNorm({.name = "n"})}, {.device = device});
        model.compile(MeanSquaredError(), Sgd());
        model.trainOnBatch(x, x);
        CHECK(relativeError(model.parameter("n.running_mean"), {{2}, {0.2, 2}}) < 1e-6);
        CHECK(relativeError(model.parameter("n.running_var"), {{2}, {0.9 + 0.2, 0.9 + 20}}) < 1e-6);
    }
}

TEST_CASE("layers: dropout keeps the mean, differs between steps, and is off in inference") {
    Array ones({4, 8, 500});
    ones.fill(1);
    Sequential<float> model({8, any}, {Dropout(0.25)});
    model.compile(MeanSquaredError(), Sgd());
    const Array first = model.gradients({ones, ones}).outputs[0];
    CHECK(std::ranges::count(first, 0) == Approx(first.size() / 4.0).epsilon(0.05));
    CHECK(std::ranges::max(first) == Approx(4.0 / 3));
    CHECK(valuesOf(first.slice(0)) != valuesOf(first.slice(1)));
    model.trainOnBatch(ones, ones);
    CHECK(valuesOf(model.gradients({ones, ones}).outputs[0]) != valuesOf(first));
    CHECK(valuesOf(model.predict(ones)) == valuesOf(ones));
}

TEST_CASE("layers: the runner gives gradients, and says what is missing") {
    LayerRunner<float> runner(Conv1D(1, 2, {.padding = Padding::Valid}));
    CHECK_FAILS(InputError, "call compile first", runner.propagate());
    CHECK_FAILS(InputError, "call compile first", runner.parameter("weight"));
    CHECK_FAILS(InputError, "call propagate first", runner.output());
    runner.setInputs(Array({3}));
    CHECK_FAILS(ShapeError, "(batch, channel, ...)", runner.compile(PropagationKind::Training));
    runner.setInputs(line({1, 2, 3}));
    runner.compile(PropagationKind::Training);
    CHECK(contains(runner.streams(), "backward"));
    CHECK_FAILS(ShapeError, "0 output gradient", runner.propagate());
    CHECK_FAILS(InputError, "no gradient for input 0", runner.inputGradient());
    runner.setParameter("weight", line({1, 10}));
    runner.setOutputGradient(line({1, 2}));
    runner.propagate();
    CHECK(valuesOf(runner.inputGradient()) == std::vector<float>{1, 12, 20});
    CHECK(valuesOf(runner.parameterGradient("weight")) == std::vector<float>{5, 8});
    CHECK(valuesOf(runner.parameterGradient("bias")) == std::vector<float>{3});
    CHECK_FAILS(InputError, "no gradient for 'other'", runner.parameterGradient("other"));
}

TEST_CASE("layers: initializers have the stated mean and variance") {
    const auto check = [](const Initializer& initializer, double mean, double variance, double bound = INFINITY) {
        const auto values = initializer.draw({200, 100}, {.in = 10, .out = 30}, 7);
        double sum = 0;
        double squares = 0;
        double farthest = 0;
        for (const double value : values) {
            sum += value;
            squares += (value - mean) * (value - mean);
            farthest = std::max(farthest, std::abs(value - mean));
        }
        CHECK(std::abs(sum / values.size() - mean) <= 0.03 * std::sqrt(variance));
        CHECK(std::abs(squares / values.size() - variance) <= 0.03 * variance);
        CHECK(farthest <= bound);
    };
    check(Initializer::zeros(), 0, 0);
    check(Initializer::ones(), 1, 0);
    check(Initializer::constant(3), 3, 0);
    check(Initializer::uniform(1, 7), 4, 3, 3);
    check(Initializer::normal(1, 2), 1, 4);
    check(Initializer::truncatedNormal(1, 2), 1, 4 * 0.7737, 4);
    check(Initializer::glorotUniform(), 0, 0.05, std::sqrt(0.15));
    check(Initializer::glorotNormal(), 0, 0.05);
    check(Initializer::heUniform(), 0, 0.2, std::sqrt(0.6));
    check(Initializer::heNormal(), 0, 0.2);
    const double side = -1 / (std::numbers::pi * std::numbers::pi);
    CHECK(Initializer::ramLak().draw({1, 5}, {}, 0) == std::vector<double>{0, side, 0.25, side, 0});
    CHECK_FAILS(InputError, "lies above", Initializer::uniform(1, 0));
    CHECK_FAILS(InputError, "negative", Initializer::normal(0, -1));
    CHECK_FAILS(InputError, "finite", Initializer::constant(NAN));
}

TEST_CASE("layers: a wrong shape is reported on connecting, with the name and the shapes") {
    const Tensor a = Input({2, 8, 8});
    const Tensor b = Input({2, 8, 6});
    CHECK_FAILS(ShapeError,
                "Concatenate 'up2': inputs must agree outside the channel axis, got (any, 2, 8, 8) and (any, 2, 8, 6)",
                Concatenate({"up2"})({a, b}));
    CHECK_FAILS(ShapeError, "Sum: inputs must have one shape", Sum()({a, b}));
    CHECK_FAILS(ShapeError, "takes 2 input(s), got 1", Subtract()(a));
    CHECK_FAILS(ShapeError, "takes one input, got 2", Softmax()({a, b}));
    CHECK_FAILS(ShapeError, "got no input", Sum()(std::vector<Tensor>()));
    CHECK_FAILS(ShapeError, "expected an input (batch, features)", Dense(3)(a));
    CHECK_FAILS(ShapeError, "too small for the window", MaxPooling2D(9)(a));
    CHECK_FAILS(ShapeError, "too small for the amounts", Crop2D(4)(a));
    CHECK_FAILS(ShapeError, "3 groups do not divide", Conv2D(3, 3, {.groups = 3})(a));
    CHECK_FAILS(ShapeError, "3 groups do not divide", GroupNorm(3)(a));
    CHECK_FAILS(ShapeError, "lie outside", Slice(1, 3)(a));
    CHECK_FAILS(ShapeError, "do not have the size", Reshape({5, any})(a));
    CHECK_FAILS(ShapeError, "needs known image sizes", Flatten()(Input({1, any})));
    CHECK_FAILS(ShapeError, "with image axes", GlobalAveragePooling()(Input({4})));
    CHECK_FAILS(ShapeError, "known channels", Input({any, 3}));
    const Conv2D shared(4, 3);
    CHECK_FAILS(ShapeError, "cannot be shared", shared(shared(a)));
}

TEST_CASE("layers: wrong options are refused when the layer is made") {
    CHECK_FAILS(InputError, "number of filters", Conv2D(0, 3));
    CHECK_FAILS(InputError, "one for each of the 2 image axes", Conv2D(1, {3, 3, 3}));
    CHECK_FAILS(InputError, "do not divide 3 filters", Conv2D(3, 3, {.groups = 2}));
    CHECK_FAILS(InputError, "output padding", Conv2D(3, 3, {.outputPadding = 1}));
    CHECK_FAILS(InputError, "smaller than the window", MaxPooling2D(2, {.padding = 2}));
    CHECK_FAILS(InputError, "take an amount", Pad2D(Padding::Same));
    CHECK_FAILS(InputError, "dropout rate", Dropout(1));
    CHECK_FAILS(InputError, "at most one open size", Reshape({any, any}));
    CHECK_FAILS(InputError, "begin < end", Slice(2, 2));
    CHECK_FAILS(InputError, "unknown activation 'rleu'", Activation("rleu"));
    CHECK_FAILS(InputError, "takes no alpha", Activation(Activation::Tanh, 2));
}

} // namespace
} // namespace elsa::test
