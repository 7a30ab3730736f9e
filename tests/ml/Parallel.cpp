// Training on several devices and ranks, and with batches that are made ahead.

#include "elsa/core/detail/Cores.h"
#include "elsa/core/detail/Random.h"
#include "elsa/ml.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/compile/Placement.h"
#include "tests/support/Ranks.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

using namespace ml;

Model<float> network(const Optimizer& optimizer = Sgd({.learningRate = 0.1, .momentum = 0.5}),
                     bool normalizes = false) {
    const Tensor x = Input({2, any, any});
    const Tensor hidden = Conv2D(8, 3, {.activation = Activation::Tanh, .name = "first"})(x);
    Model<float> model(x, Conv2D(2, 3)(normalizes ? BatchNorm({.name = "norm"})(hidden) : Dropout(0.2)(hidden)),
                       {.device = "cpu"});
    model.compile(MeanSquaredError(), optimizer, {Metric::psnr()});
    return model;
}

void checkSame(Model<float>& got, Model<float>& expected) {
    CHECK(got.steps() == expected.steps());
    for (const std::string& name : expected.parameterNames())
        CHECK(relativeError(got.parameter(name), expected.parameter(name)) < 1e-4);
}

TEST_CASE("devices: a list names them") {
    using Names = std::vector<std::string>;
    CHECK(ml::detail::resolveDevices("cpu, emulated,cpu") == Names{"cpu", "emulated", "cpu"});
    CHECK(ml::detail::resolveDevices("reference") == Names{"reference"});
    for (const char* list : {"cpu,", ",", "cpu,1", "0,1", "auto,cpu"})
        CHECK_FAILS(InputError, "must be a list such as", ml::detail::resolveDevices(list));
    CHECK_FAILS(InputError, "unknown device 'tpu'", ml::detail::resolveDevices("cpu,tpu"));
    CHECK_FAILS(InputError, "'cuda:998' is not available", ml::detail::resolveDevices("cuda:998,999"));
}

TEST_CASE("devices: ranks on one host share its cores out, once") {
    const std::vector<int> cores = elsa::detail::allowedCores();
    std::array<std::vector<int>, 2> shares;
    const auto work = [&](const Communicator& ranks) {
        const ThreadLimit all(1024);
        {
            const ml::detail::Placement outer(ranks, "cpu,cpu");
            const ml::detail::Placement inner(ranks, "");
            CHECK(outer.devices().size() == 2);
            CHECK(outer.ranksOnHost() == 2);
            CHECK(threadCount() == std::max<Index>(std::ssize(cores) / 2, 1));
            shares[ranks.rank()] = elsa::detail::allowedCores();
        }
        CHECK(elsa::detail::allowedCores() == cores);
    };
    CHECK(allSay(onRanks(2, work), ""));
    if (cores.size() > 1)
        shares[0].insert(shares[0].end(), shares[1].begin(), shares[1].end());
    CHECK(shares[0] == cores);
}

TEST_CASE("parallel fit: any devices give the weights and the logs of one, whatever the batches' sizes") {
    const std::array lists{"cpu,cpu", "cpu,cpu,cpu", "emulated,emulated", "emulated,cpu", "emulated"};
    const std::array<Optimizer, 2> optimizers{Sgd({.learningRate = 0.1, .momentum = 0.5, .clipNorm = 0.2}),
                                              Muon({.schedule = Schedule::oneCycle()})};
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        elsa::detail::Random draw(seed);
        const Index samples = 3 + draw.below(6);
        const Array x = random({samples, 2, 5, 6}, seed);
        const auto changes = [](Model<float>& model, Epoch& epoch) {
            model.freeze("first", epoch.number == 1);
            model.setParameter("first.bias", model.parameter("first.bias") * 0.5);
        };
        FitOptions<float> options{.epochs = 3,
                                  .batchSize = 1 + draw.below(5),
                                  .weights = random({samples}, 1, 0, 2),
                                  .validationSplit = 0.2,
                                  .callbacks = {changes},
                                  .progress = false};
        auto one = network(optimizers[seed % 2]);
        auto many = network(optimizers[seed % 2]);
        const Logs expected = one.fit(x, x * 0.5, options).epochs.back();
        options.devices = lists[seed % 5];
        const Logs got = many.fit(x, x * 0.5, options).epochs.back();
        checkSame(many, one);
        for (const auto& [name, value] : expected)
            CHECK(got.at(name) == Approx(value).epsilon(1e-4));
        // The optimizer's moments have come back too.
        for (auto* model : {&one, &many})
            model->fit(x, x, {.progress = false});
        checkSame(many, one);
    }
}

TEST_CASE("parallel fit: ranks with their shares of each batch equal one rank with all of it") {
    const auto whole = [](Index step) { return random({5, 2, 5, 6}, step); };
    auto one = network();
    const History expected =
        one.fit([&](Index step) { return Batch<float>{whole(step), whole(step)}; }, {.stepsPerEpoch = 10});
    for (const int size : {2, 3}) {
        const auto work = [&](const Communicator& ranks) {
            auto model = network();
            model.setParameter("first.weight", model.parameter("first.weight") * (1.0F + ranks.rank()));
            const Range own = elsa::detail::evenShare(5, ranks.rank(), size);
            const auto source = [&](Index step) {
                const Array x = whole(step).slice(own.begin, own.end);
                return Batch<float>{x, x};
            };
            const History history = model.fit(
                source,
                {.stepsPerEpoch = 10, .devices = ranks.rank() == 1 ? "cpu,emulated" : "", .communicator = ranks});
            CHECK(history["loss"][0] == Approx(expected["loss"][0]).epsilon(1e-5));
            CHECK(history["psnr"][0] == Approx(expected["psnr"][0]).epsilon(1e-5));
            checkSame(model, one);
        };
        CHECK(allSay(onRanks(size, work), ""));
    }
}

TEST_CASE("parallel fit: a rank whose arrays have run out adds nothing, and rank 0 alone writes the log") {
    const Folder folder;
    const Array x = random({6, 2, 5, 6});
    // The steps have the samples 0, 1 and 5; then 2 and 3; then 4.
    auto one = network();
    for (const std::vector<Index>& samples : {std::vector<Index>{0, 1, 5}, {2, 3}, {4}}) {
        Array batch({std::ssize(samples), 2, 5, 6});
        for (Index i = 0; i < batch.shape(0); ++i)
            batch.slice(i).assign(x.slice(samples[i]));
        one.trainOnBatch(batch, batch);
    }
    const auto work = [&](const Communicator& ranks) {
        auto model = network();
        const Array own = ranks.rank() == 0 ? x.slice(0, 5) : x.slice(5, 6);
        const auto stop = [](Model<float>&, Epoch& epoch) { epoch.last = epoch.rank == 1; };
        model.fit(own, own,
                  {.epochs = 4,
                   .batchSize = 2,
                   .shuffle = false,
                   .callbacks = {stop, CsvLog(folder / "log")},
                   .progress = false,
                   .communicator = ranks});
        checkSame(model, one);
    };
    CHECK(allSay(onRanks(2, work), ""));
    CHECK(std::ranges::count(readFile(folder / "log"), '\n') == 2);
}

TEST_CASE("parallel fit: under a time limit all ranks end with the same weights and running statistics") {
    std::array<std::vector<float>, 2> results;
    const auto work = [&](const Communicator& ranks) {
        auto model = network(Adam({.schedule = Schedule::oneCycle()}), true);
        const Array x = random({2, 2, 5, 6}, ranks.rank());
        model.fit([&](Index) { return Batch<float>{x, x}; },
                  {.stepsPerEpoch = 1 << 30, .seconds = 0.05, .communicator = ranks});
        CHECK(dot(model.parameter("norm.running_mean"), model.parameter("norm.running_mean")) > 0);
        results[ranks.rank()] = valuesOf(model.predict(random({1, 2, 5, 6})));
    };
    CHECK(allSay(onRanks(2, work), ""));
    CHECK(results[0] == results[1]);
}

TEST_CASE("parallel fit: a fault in one place stops all, and leaves the weights of the last good step") {
    const Array x = random({2, 2, 5, 6});
    Array spoilt = x;
    spoilt[100] = NAN;
    auto twin = network();
    twin.trainOnBatch(x, x);
    for (const char* devices : {"cpu,cpu", "emulated,emulated"}) {
        auto model = network();
        model.compile(MeanSquaredError(), Sgd({.learningRate = 0.1}));
        const auto source = [&](Index step) { return Batch<float>{x, step == 1 ? spoilt : x}; };
        CHECK_FAILS(NumericError, "at step 2", model.fit(source, {.stepsPerEpoch = 4, .devices = devices}));
        checkSame(model, twin);
    }
    const auto failsWith = [&](const Array& targets, const Optimizer& optimizer, Index epochs) {
        return onRanks(3, [&](const Communicator& ranks) {
            const bool odd = ranks.rank() == 1;
            auto model = network(odd ? optimizer : Sgd());
            const auto source = [&](Index step) { return Batch<float>{x, odd && step == 2 ? targets : x}; };
            model.fit(source, {.epochs = odd ? epochs : 1, .stepsPerEpoch = 4, .communicator = ranks});
        });
    };
    CHECK(allSay(failsWith(spoilt, Sgd(), 1), "at step 3"));
    CHECK(allSay(failsWith(x.slice(0, 1), Sgd(), 1), "needs targets of that shape"));
    CHECK(allSay(failsWith(x, Adam(), 1), "different models or optimizers"));
    CHECK(allSay(failsWith(x, Sgd(), 2), "different epochs"));
}

TEST_CASE("fit: a prefetched source may reuse its memory, and gives the same weights") {
    std::vector<Index> asked;
    const auto source = [&, x = Array({3, 2, 5, 6})](Index step) mutable {
        asked.push_back(step);
        x.assign(random(x.shape(), step));
        return Batch<float>{x, x};
    };
    auto plain = network();
    auto ahead = network();
    FitOptions<float> options{.epochs = 2, .stepsPerEpoch = 3, .progress = false};
    const History expected = plain.fit(source, options);
    asked.clear();
    options.prefetch = true;
    CHECK(ahead.fit(source, options).epochs == expected.epochs);
    CHECK(asked == std::vector<Index>{0, 1, 2, 3, 4, 5});

    const Array x = random({1, 2, 5, 6});
    const auto failing = [&](Index step) { return Batch<float>{x, step < 8 ? x : random({1})}; };
    CHECK_FAILS(ShapeError, "needs targets", ahead.fit(failing, options));
    CHECK(ahead.steps() == 8);
    CHECK_FAILS(InputError, "cannot use the model",
                ahead.fit([&](Index) { return Batch<float>{x, ahead.predict(x)}; }, options));
}

} // namespace
} // namespace elsa::test
