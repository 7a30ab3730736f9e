// The GPU's own kernels and streams, run on the host.

#include "elsa/elsa.h"
#include "elsa/ml/backend/device/DeviceBackend.h"
#include "elsa/ml/backend/device/HostQueue.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/compile/QuickCheck.h"
#include "tests/device/Laws.h"
#include "tests/support/Support.h"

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

TEST_CASE("emulated: a custom layer gets copies in host memory") {
    checkCustomLayer("emulated");
}

TEST_CASE("emulated: a checkpoint moves to and from the CPU") {
    checkModelFiles("emulated");
}

TEST_CASE("emulated: the projector and FBP equal the CPU's") {
    checkProjectors("emulated");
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
    CHECK(report.results.at(1).failures == 0);
    CHECK(contains(toString(report), "out of memory"));
    CHECK(contains(toString(report), "the device 'emulated' FAILED"));
    CHECK(contains(toJson(report), "\"passed\":false"));
}

} // namespace
} // namespace elsa::test
