// The GPU's own kernels and streams, run on the host.

#include "elsa/compute/detail/Machine.h"
#include "elsa/core/detail/Modules.h"
#include "elsa/elsa.h"
#include "elsa/learned/detail/Trial.h"
#include "elsa/ml/backend/device/DeviceBackend.h"
#include "elsa/ml/backend/device/HostQueue.h"
#include "elsa/ml/backend/host/HostBackend.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/compile/QuickCheck.h"
#include "elsa/ml/training/detail/Resident.h"
#include "tests/device/Laws.h"
#include "tests/support/Support.h"

#include <dlfcn.h>

#include <utility>

namespace elsa::test {
namespace {

using namespace ml::detail;
using device::HostQueue;

TEST_CASE("emulated: passes the conformance table") {
    checkTable("emulated");
}

TEST_CASE("emulated: equals the reference for random graphs and windows") {
    checkRandomNetworks("emulated");
}

TEST_CASE("emulated: a replayed step follows new batches, rates and addresses") {
    checkReplay("emulated");
}

TEST_CASE("emulated: a step that is not finite changes nothing") {
    checkFailedStep("emulated");
}

TEST_CASE("emulated: a fit that reads its losses late stops at the step that failed") {
    checkQueuedFit("emulated");
}

TEST_CASE("emulated: arrays in the device's memory are used where they lie") {
    checkResidentArrays("emulated");
}

/// Notes the copies of 240 bytes, which are those of the batches below, and all that waits for the device.
struct Logbook : HostQueue {
    void copyIn(std::byte* memory, const void* host, std::size_t bytes) override {
        text += bytes == 240 ? "send " : "";
        HostQueue::copyIn(memory, host, bytes);
    }
    void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
        text += bytes == 240 ? "copy " : "";
        HostQueue::copy(to, from, bytes);
    }
    void copyOut(void* host, const std::byte* memory, std::size_t bytes) override {
        text += bytes > 0 ? "wait " : "";
        HostQueue::copyOut(host, memory, bytes);
    }
    std::function<StepState()> readLater(const StepState* state) override {
        text += "queued ";
        return [this, read = HostQueue::readLater(state)] {
            text += "loss" + std::to_string(read().step) + " ";
            return read();
        };
    }

    std::string text;
};

TEST_CASE("device: a step is queued before the last one's loss is read, and resident arrays are not copied") {
    ml::Sequential<float> model({1, 5, 6}, {ml::Conv2D(1, 3)}, {"emulated"});
    auto queue = std::make_unique<Logbook>();
    std::string& text = queue->text;
    model.state().network = {model.state().graph(), device::makeDeviceBackend("emulated", std::move(queue)), {}};
    model.compile(ml::MeanSquaredError(), ml::Sgd());
    const Array x = random({2, 1, 5, 6});
    model.fit([&](Index) { return ml::Batch<float>{x, x}; }, {.stepsPerEpoch = 3});
    CHECK(std::exchange(text, "") == "send send queued send send queued loss0 send send queued loss1 loss2 ");

    predictResident(model.state(), x, Array(x.shape()));
    trainResident(model.state(), {x, x * 2});
    CHECK(text == "wait wait ");
}

TEST_CASE("emulated: Muon takes matrices of all sizes") {
    checkMuon("emulated");
}

TEST_CASE("emulated: a custom layer gets copies in host memory") {
    checkCustomLayer("emulated");
}

TEST_CASE("emulated: a checkpoint moves to and from the CPU") {
    checkModelFiles("emulated");
}

TEST_CASE(
    "emulated: cleaning, the Fourier method, solvers and restoration equal the CPU's, with kernels that a GPU has") {
    for (const auto check : {checkCleaning, checkProjectors, checkGridding, checkSolvers, checkRestoration})
        check("emulated");
    using elsa::detail::elsaHasKernel;
    const std::filesystem::path path = elsa::detail::modulePath("libelsa_cuda.so");
    if (!std::filesystem::exists(path))
        return;
    void* module = dlopen(path.c_str(), RTLD_NOW);
    REQUIRE(module != nullptr);
    const auto has = reinterpret_cast<decltype(&elsaHasKernel)>(dlsym(module, "elsaHasKernel"));
    CHECK(elsa::detail::emulatedKernels().size() >= 67);
    for (const std::string& name : elsa::detail::emulatedKernels())
        CHECK_MESSAGE(has(name.c_str()), name);
    CHECK_FALSE(has(typeid(Index).name()));
}

TEST_CASE("emulated: reconstructs and denoises") {
    checkPipeline("emulated");
}

struct MemoryLimit {
    explicit MemoryLimit(std::size_t bytes) : before(std::exchange(HostQueue::memoryLimit, bytes)) {}
    ~MemoryLimit() { HostQueue::memoryLimit = before; }
    std::size_t before;
};

TEST_CASE("device: without memory the denoiser tries smaller tiles, and then names the size") {
    const Noise2Inverse data(random({2, 1, 128, 128}), {.neighbours = 0});
    const auto apply = [&](std::size_t bytes) {
        const MemoryLimit limit(bytes);
        ml::Sequential<float> network({1, ml::any, ml::any}, {ml::Conv2D(16, 3), ml::Conv2D(1, 3)}, {"emulated"});
        if (bytes < 1 << 20)
            CHECK_FAILS(DeviceMemoryError, "MiB are needed", network.predict(Array({1, 1, 128, 128})));
        return data.apply(network);
    };
    CHECK(relativeError(apply(200000), apply(1 << 30)) < 1e-6);
    CHECK_FAILS(DeviceMemoryError, "KiB are needed", apply(10000));
}

TEST_CASE("device: a job whose slabs find no memory goes on with the CPU") {
    const Scan scan = simulate({.size = 48, .slices = 3}).scan;
    const MemoryLimit limit(20000);
    Report report;
    const Array volume = reconstruct(scan, {.device = "emulated"}, &report);
    CHECK(relativeError(volume, reconstruct(scan, {.device = "cpu"})) == 0);
    CHECK(contains(report.warnings.at(0), "so the CPU reconstructs from here on"));
}

TEST_CASE("device: the quick check trusts a sound device, and warns of any other once") {
    struct WithoutProducts : HostQueue {
        void multiply(const device::Product& product) override {
            HostQueue::multiply({product.rows, product.columns, 0, product.a, false, product.b, false, product.result});
        }
    };
    struct StaleReplay : HostQueue {
        std::function<void()> record(const std::function<void()>& work) override {
            work();
            return [] {};
        }
    };
    const auto measured = []<class Q>(const Q& /*kind*/) {
        return [] { return deviationFromReference(device::makeDeviceBackend("test", std::make_unique<Q>())); };
    };
    CapturedLog log;
    CHECK(QuickCheck().passes("networks", measured(HostQueue())));
    CHECK_FALSE(QuickCheck().passes("networks", [] { return std::nullopt; }));
    CHECK(log.text.empty());

    CHECK_FALSE(QuickCheck().passes("networks", measured(StaleReplay())));
    QuickCheck check;
    CHECK_FALSE(check.passes("networks", measured(WithoutProducts())));
    CHECK(contains(std::exchange(log.text, ""), "networks run on the CPU, since the GPU failed a quick check"));
    CHECK_FALSE(check.passes("networks", measured(HostQueue())));
    CHECK(log.text.empty());

    const MemoryLimit limit(100);
    CHECK_FALSE(QuickCheck().passes("networks", measured(HostQueue())));
    CHECK(contains(log.text, "out of memory"));
}

/// The CPU's layers, but a sum of large tensors takes the first one twice.
class WrongWhenLarge : public HostBackend<float> {
public:
    std::string name() const override { return "wrong"; }
    BackendLayerPointer<float> makeLayer(const Operation& op) override { return cpu_->makeLayer(op); }
    bool canFuse(const Operation& /*op*/, const ml::Activation& /*activation*/) const override { return false; }
    void compileSum(Stream& stream, const Value& a, const Value& b, const Value& sum) override {
        HostBackend::compileSum(stream, a, a.size() < 1 << 21 ? b : a, sum);
    }

private:
    std::unique_ptr<Backend<float>> cpu_ = openDevice<float>("cpu");
};

TEST_CASE("device: the checks of large images and of a job's shapes pass what is sound, and nothing else") {
    CHECK(deviationFromReference(std::make_unique<WrongWhenLarge>()) < 1e-3);
    CHECK(deviationOnLargeImages(std::make_unique<WrongWhenLarge>()) > 1e-3);
    auto plain = ml::models::unet({.channels = 3, .width = 4, .depth = 1}, {.device = "cpu"});
    auto tried = plain.clone({.device = "emulated"});
    const elsa::detail::Trial training{{2, 3, 8, 8}, {}}, applying{{}, {{21, 34}}, true};
    for (const auto& trial : {training, applying})
        CHECK(deviationIn(trial, tried, plain) < 1e-4);
    const std::string name = plain.parameterNames()[0];
    tried.setParameter(name, plain.parameter(name) * 1.05F);
    for (const auto& trial : {training, applying})
        CHECK(deviationIn(trial, tried, plain) > 1e-3);
}

TEST_CASE("device: a wrong or missing one is the caller's error") {
    CHECK_FAILS(InputError, "'cuda:999' is not available", resolveDevice("cuda:999"));
    for (const char* name : {"cuda:", "cuda:-1", "cuda:0,1", "cuda:x"})
        CHECK_FAILS(InputError, "must name one GPU", resolveDevice(name));
    CHECK_FAILS(InputError, "does not compute in double", openDevice<double>("emulated"));
    CHECK_FAILS(InputError, "tf32", ml::parsePrecision("half"));
    CHECK(gpuOf("cuda:12") == 12);
}

TEST_CASE("selftest: reports what fails, case by case") {
    const MemoryLimit limit(0);
    const SelfTestReport report = selfTest({"emulated"});
    CHECK_FALSE(report.passed());
    CHECK(report.results.at(0).failures == report.results.at(0).cases);
    CHECK(report.results.at(1).failures == report.results.at(1).cases);
    CHECK(contains(toString(report), "out of memory"));
    CHECK(contains(toString(report), "the device 'emulated' FAILED"));
    CHECK(contains(toJson(report), "\"passed\":false"));
}

} // namespace
} // namespace elsa::test
