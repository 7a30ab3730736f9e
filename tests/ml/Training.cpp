#include "elsa/ml.h"
#include "tests/support/Support.h"

#include <numbers>

namespace elsa::test {
namespace {

using namespace ml;

double lossOf(const Loss& loss, const Array& prediction, const Array& target, const Arrays<float>& weights = {}) {
    const Tensor input = Input({prediction.shape().begin() + 1, prediction.shape().end()});
    Model<float> model(input, input);
    model.compile(loss, Sgd());
    return model.evaluate(prediction, target, weights).at("loss");
}

TEST_CASE("losses: values worked out by hand") {
    const Array x({2, 2}, {0.5, 0.5, 0.25, 0.75});
    const Array y({2, 2}, {1, 0, 0, 1});
    const double right = std::log(2) - std::log(0.75);
    CHECK(lossOf(Loss("mse"), x, y) == Approx(0.625 / 4));
    CHECK(lossOf(MeanAbsoluteError(), x, y) == Approx(1.5 / 4));
    CHECK(lossOf(Huber({.delta = 0.3}), x, y) == Approx((0.3 * 0.35 + 0.03125) / 2));
    CHECK(lossOf(BinaryCrossEntropy(), x, y) == Approx(right / 2));
    CHECK(lossOf(CategoricalCrossEntropy(), x, y) == Approx(right / 2));
    CHECK(lossOf(SparseCategoricalCrossEntropy(), x, {{2}, {0, 1}}) == Approx(right / 2));
    CHECK(lossOf(MeanAbsoluteError(), x, y, Array({2}, {0, 4})) == Approx(0.5));
    CHECK(lossOf(MeanAbsoluteError(), x, y, Array({2, 2}, {1, 0, 0, 0})) == Approx(0.125));
    CHECK_FAILS(InputError, "unknown loss 'l2'", Loss("l2"));
}

TEST_CASE("losses: cross-entropies stay exact for huge logits, also behind a softmax or a sigmoid") {
    const Array logits({1, 2}, {1000, -1000});
    const Array wrong({1, 2}, {0, 1});
    CHECK(lossOf(BinaryCrossEntropy({.fromLogits = true}), logits, wrong) == Approx(1000));
    CHECK(lossOf(CategoricalCrossEntropy({.fromLogits = true}), logits, wrong) == Approx(2000));
    Sequential<float> classes({2}, {Softmax()});
    classes.compile(CategoricalCrossEntropy(), Sgd());
    CHECK(valuesOf(classes.gradients({logits, wrong}).inputs[0]) == std::vector<float>{1, -1});
    Sequential<float> binary({2}, {Activation("sigmoid")});
    binary.compile(BinaryCrossEntropy(), Sgd());
    CHECK(binary.evaluate(logits, wrong).at("loss") == Approx(1000));
}

/// One weight, from 1, after two steps on the loss w^2.
double twoSteps(const Optimizer& optimizer) {
    Sequential<double> model({1}, {Dense(1, {.bias = false, .initializer = Initializer::ones(), .name = "d"})});
    model.compile(MeanSquaredError(), optimizer);
    for (int step = 0; step < 2; ++step)
        model.trainOnBatch(DataContainer<double>({1, 1}, {1}), DataContainer<double>({1, 1}));
    return model.parameter("d.weight")[0];
}

TEST_CASE("optimizers: two steps worked out by hand") {
    CHECK(twoSteps(Sgd({.learningRate = 0.1})) == Approx(0.64));
    CHECK(twoSteps(Sgd({.learningRate = 0.1, .momentum = 0.5})) == Approx(0.8 - 0.1 * (1 + 1.6)));
    CHECK(twoSteps(Sgd({.learningRate = 0.1, .momentum = 0.5, .nesterov = true})) == Approx(0.7 - 0.1 * (1.4 + 1.2)));
    CHECK(twoSteps(Sgd({.learningRate = 0.1, .weightDecay = 1})) == Approx(0.49));
    CHECK(twoSteps(Sgd({.learningRate = 0.1, .clipNorm = 0.5})) == Approx(0.9));
    CHECK(twoSteps(Sgd({.learningRate = 0.1, .clipValue = 1.9})) == Approx(0.81 * 0.8));
    CHECK(twoSteps(Sgd({.learningRate = 0.1, .schedule = Schedule::step(1, 0.5)})) == Approx(0.72));
    const auto adamStep = [](double gradient) {
        return 0.1 * (0.18 + 0.1 * gradient) / 0.19 / std::sqrt((0.003996 + 0.001 * gradient * gradient) / 0.001999);
    };
    CHECK(twoSteps(Adam({.learningRate = 0.1})) == Approx(0.9 - adamStep(1.8)).epsilon(1e-7));
    CHECK(twoSteps(AdamW({.learningRate = 0.1, .weightDecay = 1})) == Approx(0.72 - adamStep(1.6)).epsilon(1e-7));
    CHECK_FAILS(InputError, "learning_rate", Adam({.learningRate = -1}));
    CHECK_FAILS(InputError, "has no length", twoSteps(Adam({.schedule = Schedule::cosine()})));
}

TEST_CASE("optimizers: Muon stays finite while the momentum of a dead layer fades away") {
    Sequential<float> model({16}, {Dense(16, {.bias = false, .name = "d"})});
    model.compile(MeanSquaredError(), Muon({.momentum = 0.5}));
    model.trainOnBatch(random({4, 16}), random({4, 16}, 1));
    model.fit(Array({4, 16}), Array({4, 16}), {.epochs = 160});
    CHECK(std::ranges::max(model.parameter("d.weight")) < 5);
}

TEST_CASE("schedules: their factors") {
    CHECK(Schedule().factor(99) == 1);
    CHECK(Schedule::step(10).factor(29) == Approx(0.01));
    CHECK(Schedule::cosine(100, 0.2).factor(50) == Approx(0.6));
    CHECK(Schedule::cosine(100, 0.2).factor(500) == Approx(0.2));
    CHECK(Schedule::cosine().factor(7, 1.0 / 3) == Approx(0.75));
    CHECK(Schedule::oneCycle(100).factor(0) == Approx(0.04));
    CHECK(Schedule::oneCycle(100).factor(30) == Approx(1));
    CHECK(Schedule::oneCycle(100).factor(65) == Approx(0.5));
    CHECK_FAILS(InputError, "steps", Schedule::step(0));
}

TEST_CASE("metrics: values worked out by hand") {
    Array a({2, 1, 12, 13});
    Array b = a;
    a.fill(0.5);
    b.slice(0).fill(0.4);
    b.slice(1).fill(0.49);
    CHECK(psnr(a, b) == Approx(30));
    CHECK(Metric::ssim()(a.slice(0, 1), b.slice(0, 1)) == Approx(0.4001 / 0.4101));
    // Stripes of +-0.1 in opposite phase: the means are equal, both variances 0.01, and the covariance -0.01.
    for (Index i = 0; i < a.size(); ++i)
        b[i] = 1 - (a[i] = i % 13 % 2 == 0 ? 0.4 : 0.6);
    CHECK(ssim(a, b) == Approx((0.0009 - 0.02) / (0.0009 + 0.02)).epsilon(1e-4));
    CHECK_FAILS(ShapeError, "at least 11", ssim(Array({1, 1, 10}), Array({1, 1, 10})));
    CHECK_FAILS(ShapeError, "of one shape", psnr(a, Array({2, 1})));
    CHECK_FAILS(InputError, "unknown metric", Metric("f1"));

    const Array labels({1, 3}, {1, 0, 1});
    const Array scores({1, 2, 3}, {0, 5, 9, 1, 2, 3});
    CHECK(valuesOf(oneHot(labels, 2)) == std::vector<float>{0, 1, 0, 1, 0, 1});
    CHECK(accuracy(scores, labels) == Approx(2.0 / 3));
    CHECK(accuracy(scores, oneHot(labels, 2)) == Approx(2.0 / 3));
    CHECK(accuracy(Array({2, 1}, {0.4, 0.6}), Array({2, 1}, {1, 1})) == 0.5);
    CHECK_FAILS(InputError, "from 0 to 0, got 1", oneHot(labels, 1));

    Sequential<float> logits({1}, {Scale(1)});
    logits.compile(BinaryCrossEntropy({.fromLogits = true}), Sgd(), {Metric::accuracy()});
    CHECK(logits.evaluate(Array({1, 1}, {0.2}), Array({1, 1}, {1})).at("accuracy") == 1);
}

struct Recorder : CustomLayer<float> {
    std::string type() const override { return "Recorder"; }
    void forward(const LayerInputs<float>& in, Array& output) const override {
        if (in.training)
            batches->push_back(valuesOf(in.inputs[0]));
        output.assign(in.inputs[0]);
    }
    void backward(const LayerInputs<float>&, const Array&, LayerGradients<float>&) const override {}

    std::shared_ptr<std::vector<std::vector<float>>> batches = std::make_shared<std::vector<std::vector<float>>>();
};

TEST_CASE("fit: each epoch sees every sample once, with its target, in a new order") {
    const Array x({9, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8});
    const Recorder recorder;
    Sequential<float> model({1}, {Custom(recorder)});
    model.compile(MeanAbsoluteError(), Sgd());
    const History history = model.fit(x, x * 2, {.epochs = 2, .batchSize = 3, .validationSplit = 0.2});
    CHECK(history["loss"] == std::vector<double>{3, 3});
    CHECK(history["val_loss"] == std::vector<double>{7.5, 7.5});
    CHECK(model.steps() == 6);

    std::array<std::vector<float>, 2> epochs;
    for (std::size_t i = 0; const auto& batch : *recorder.batches) {
        CHECK(batch.size() == (i % 3 == 2 ? 1 : 3));
        epochs[i / 3].insert(epochs[i / 3].end(), batch.begin(), batch.end());
        ++i;
    }
    CHECK(epochs[0] != epochs[1]);
    for (const auto& seen : epochs)
        CHECK(std::ranges::is_permutation(seen, x.slice(0, 7)));
    model.fit(x, x, {.shuffle = false});
    CHECK(recorder.batches->back() == valuesOf(x));
    CHECK_FAILS(InputError, "'psnr' was not logged", history["psnr"]);
}

TEST_CASE("fit: learns from a batch source, within a number of steps or a time") {
    Sequential<float> model({3}, {Dense(3)});
    model.compile(MeanSquaredError(), Adam({.learningRate = 0.1, .schedule = Schedule::oneCycle()}));
    const auto source = [](Index step) {
        const Array x = random({8, 3}, step);
        return Batch<float>{x, x * -2};
    };
    const CapturedLog log;
    const History history = model.fit(source, {.epochs = 2, .stepsPerEpoch = 150});
    CHECK(history["loss"][1] < 1e-4);
    CHECK(history["learning_rate"][1] < 1e-4);
    CHECK(contains(log.text, "epoch 2/2: learning_rate"));
    CHECK(model.fit(source, {.stepsPerEpoch = 1 << 30, .seconds = 0.02}).epochs.size() == 1);
    CHECK(model.steps() > 300);
    CHECK_FAILS(InputError, "stepsPerEpoch", model.fit(source, {}));
    CHECK_FAILS(InputError, "cannot be split", model.fit(source, {.stepsPerEpoch = 1, .validationSplit = 0.5}));
}

TEST_CASE("fit: early stopping restores the best epoch, and the CSV log has a row for each") {
    const Folder folder;
    Sequential<float> model({1}, {Dense(1, {.bias = false, .initializer = Initializer::zeros()})});
    model.compile(MeanAbsoluteError(), Sgd({.learningRate = 1}));
    const Array one({1, 1}, {1});
    const auto note = [](Model<float>&, Epoch& epoch) { epoch.logs["=a,\"b\""] = 7; };
    // The weight grows by 1 in each epoch, and the validation data want 2.
    const FitOptions<float> options{.epochs = 9,
                                    .validation = {one, one * 2},
                                    .callbacks = {note, CsvLog(folder / "log.csv"),
                                                  Checkpoint(folder / "best", {.bestOnly = true}),
                                                  EarlyStopping({.patience = 2})}};
    CHECK(model.fit(one, one * 100, options)["val_loss"] == std::vector<double>{1, 0, 1, 2});
    CHECK(model.predict(one)[0] == 2);
    CHECK(Model<float>::load(folder / "best").predict(one)[0] == 2);
    CHECK(readFile(folder / "log.csv") == "epoch,\"'=a,\"\"b\"\"\",learning_rate,loss,val_loss\n"
                                          "1,7,1,100,1\n2,7,1,99,0\n3,7,1,98,1\n4,7,1,97,2\n");
    CHECK_FAILS(InputError, "watches 'psnr'", model.fit(one, one, {.callbacks = {EarlyStopping({"psnr"})}}));
    CHECK_FAILS(FileError, "does not exist", Checkpoint(folder / "no/such"));
}

TEST_CASE("fit: bad data are refused, and leave the model as it was") {
    Sequential<float> model({3}, {Dense(4), BatchNorm(), Softmax({"classes"})});
    const Array x = random({4, 3});
    const Array labels({4}, {0, 1, 2, 3});
    CHECK_FAILS(InputError, "fit: the model has no loss and no optimizer yet", model.fit(x, labels));
    model.compile(SparseCategoricalCrossEntropy(), Adam());
    const Array before = model.predict(x);
    CHECK_FAILS(ShapeError, "expected the shape (any, 3)", model.fit(random({4, 2}), labels));
    CHECK_FAILS(ShapeError, "no size 0", model.fit(Array({0, 3}), Array({0})));
    CHECK_FAILS(ShapeError, "output 'classes' has the shape (4, 4)", model.fit(x, labels.slice(0, 3)));
    CHECK_FAILS(ShapeError, "got 2 array(s) of targets", model.fit(x, {labels, labels}));
    CHECK_FAILS(ShapeError, "a weight for each sample", model.fit(x, labels, {.weights = x}));
    CHECK_FAILS(ShapeError, "expected the shape", model.fit(x, labels, {.validation = {labels, labels}}));
    CHECK_FAILS(ShapeError, "expected an output array", model.predictInto(x, x));
    CHECK_FAILS(InputError, "from 0 to 3, got 4", model.fit(x, labels * 2));
    CHECK_FAILS(InputError, "whole numbers", model.fit(x, labels * 0.5));
    CHECK_FAILS(InputError, "whole numbers", model.fit(x, labels * NAN));
    CHECK_FAILS(InputError, "batch size", model.fit(x, labels, {.batchSize = 0}));
    CHECK_FAILS(InputError, "samples left", model.fit(x, labels, {.validationSplit = 1}));
    CHECK_FAILS(InputError, "is for a batch source", model.fit(x, labels, {.stepsPerEpoch = 2}));
    CHECK_FAILS(InputError, "callback is empty", model.fit(x, labels, {.callbacks = {nullptr}}));
    CHECK_FAILS(NumericError, "step 1: the loss is not finite", model.fit(x * NAN, labels));
    CHECK_FAILS(ShapeError, "has the shape (4), got (4, 3)", model.setParameter("dense_1.bias", x));
    CHECK_FAILS(InputError, "no parameter named", model.parameter("bias"));
    CHECK(valuesOf(model.predict(x)) == valuesOf(before));
    CHECK(std::isfinite(model.trainOnBatch(x, labels)));

    requestInterrupt();
    CHECK_THROWS_AS(model.fit(x, labels), Interrupted);
    model.compile(CategoricalCrossEntropy(), Adam());
    CHECK_FAILS(InputError, "between 0 and 1", model.fit(x, random({4, 4})));
}

TEST_CASE("fit: NaN is noticed behind a ReLU too") {
    for (const char* device : {"cpu", "reference"}) {
        auto model = models::unet({.width = 16, .depth = 1}, {.device = device});
        model.compile(MeanSquaredError(), Adam());
        const Array clean = random({1, 1, 8, 8});
        Array spoilt = clean;
        spoilt[20] = NAN;
        CHECK_THROWS_AS(model.trainOnBatch(spoilt, clean), NumericError);
        CHECK(allFinite(model.predict(clean)));
    }
}

} // namespace
} // namespace elsa::test
