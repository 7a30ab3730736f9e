// These need a GPU. Without one they are skipped, or fail if ELSA_REQUIRE_GPU is 1.

#include "elsa/elsa.h"
#include "elsa/ml/compile/Devices.h"
#include "tests/device/Laws.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

bool hasGpu() {
    try {
        return ml::detail::resolveDevice("cuda") == "cuda";
    } catch (const InputError& error) {
        const char* required = std::getenv("ELSA_REQUIRE_GPU");
        if (required != nullptr && std::string(required) == "1")
            FAIL(std::string(error.what()));
        MESSAGE("SKIPPED: ", std::string(error.what()));
        return false;
    }
}

#define GPU_CASE(name, check)                                                                                          \
    TEST_CASE("gpu: " name) {                                                                                          \
        if (hasGpu())                                                                                                  \
            (check)("cuda");                                                                                           \
    }

void checkTrusted(const std::string& device) {
    CHECK(ml::models::unet().device() == device);
    CHECK(Projector(ParallelBeam(halfTurn(4), 8), {8, 8}).device() == device);
    const SelfTestReport report = selfTest({device});
    CHECK_MESSAGE(report.passed(), toString(report));
    CHECK_FAILS(DeviceMemoryError, "are needed", ml::detail::openDevice<float>(device)->allocate(std::size_t{1} << 42));
}

/// TF32 keeps 11 bits of each factor, and bfloat16 keeps 8.
void checkPrecisions(const std::string& device) {
    const Array x = random({2, 1, 32, 48});
    const auto gradientOn = [&](const ml::ModelOptions& options) {
        ml::Sequential<float> model({1, 32, 48},
                                    {ml::Conv2D(16, 3, {.activation = ml::Activation::Tanh}),
                                     ml::Conv2D(16, 3, {.stride = 2}), ml::Flatten(), ml::Dense(8)},
                                    options);
        return model.backpropagate(x, random({2, 8})).inputs[0];
    };
    const Array expected = gradientOn({.device = "reference"});
    CHECK(relativeError(gradientOn({.device = device, .precision = ml::Precision::TensorFloat32}), expected) < 0x1p-7);
    CHECK(relativeError(gradientOn({.device = device, .precision = ml::Precision::BFloat16}), expected) < 0x1p-4);
}

/// The direct kernel would pass every other test, but slowly.
void checkEngines(const std::string& device) {
    auto model = ml::models::unet({}, {.device = device});
    model.compile(ml::MeanSquaredError(), ml::Adam());
    const std::string streams = model.streams({{8, 1, 128, 128}}, ml::PropagationKind::Training);
    CHECK_MESSAGE((contains(streams, "cuDNN") && !contains(streams, "direct")), streams);
    CHECK_MESSAGE(contains(streams, "cuDNN pooling gradient"), streams);
}

void checkAllGpus(const std::string& device) {
    auto one = ml::models::unet({.depth = 1}, {.device = device});
    auto all = ml::models::unet({.depth = 1}, {.device = device});
    const Array x = random({16, 1, 16, 16});
    for (auto* model : {&one, &all}) {
        model->compile(ml::MeanSquaredError(), ml::Sgd());
        model->fit(x, x, {.epochs = 5, .batchSize = 8, .devices = model == &all ? "auto" : ""});
    }
    CHECK(relativeError(all.predict(x), one.predict(x)) < 1e-4);
}

GPU_CASE("all GPUs train as one does", checkAllGpus)
GPU_CASE("passes the conformance table", checkTable)
GPU_CASE("equals the reference for random graphs and windows", checkRandomNetworks)
GPU_CASE("a replayed step follows new batches, rates and addresses", checkReplay)
GPU_CASE("a step that is not finite changes nothing", checkFailedStep)
GPU_CASE("a fit that reads its losses late stops at the step that failed", checkQueuedFit)
GPU_CASE("arrays in the device's memory are used where they lie", checkResidentArrays)
GPU_CASE("a custom layer gets copies in host memory", checkCustomLayer)
GPU_CASE("a checkpoint moves to and from the CPU", checkModelFiles)
GPU_CASE("Muon takes matrices of all sizes", checkMuon)
GPU_CASE("the projector and FBP equal the CPU's", checkProjectors)
GPU_CASE("the Fourier method equals the CPU's", checkGridding)
GPU_CASE("counts are cleaned as on the host", checkCleaning)
GPU_CASE("solvers equal the CPU's", checkSolvers)
GPU_CASE("a slab is drafted and restored as on the CPU", checkRestoration)
GPU_CASE("reconstructs and denoises", checkPipeline)
GPU_CASE("is chosen by default, and passes the selftest", checkTrusted)
GPU_CASE("lower precisions stay near float32", checkPrecisions)
GPU_CASE("cuDNN has engines for all of a U-Net", checkEngines)

} // namespace
} // namespace elsa::test
