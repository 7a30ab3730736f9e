// The real cuDNN validates descriptors, and plans for a GPU that is described to it, without a GPU.

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include "elsa/ml/backend/cudnn/Operations.h"
#include "elsa/ml/backend/cudnn/Plans.h"
#include "elsa/ml/backend/device/DeviceBackend.h"
#include "elsa/ml/backend/device/HostQueue.h"
#include "elsa/ml/training/detail/ModelState.h"
#include "elsa/selftest/detail/Conformance.h"

#include <set>

namespace elsa::test {
namespace {

using namespace ml::detail;
using device::ConvolutionPass;
using device::Pass;

/// Notes what engines a plan asks for.
struct Listener : device::HostQueue {
    explicit Listener(std::set<Pass>& passes) : asked(passes) {}

    std::shared_ptr<const device::Engine> engine(const Pass& pass) override {
        asked.insert(pass);
        // A layer that gets no forward engine asks for no backward one.
        std::visit(
            [&](auto twin) {
                if constexpr (requires { twin.backward; }) {
                    twin.backward = true;
                    asked.insert(twin);
                }
            },
            pass);
        return nullptr;
    }

    std::set<Pass>& asked;
};

std::set<Pass> passesOf(const ConformanceRow& row) {
    std::set<Pass> passes;
    const auto backend = device::makeDeviceBackend("listener", std::make_unique<Listener>(passes));
    const auto model = modelOf<float>(row, {.device = "reference"});
    compilePlan(model.state().graph(),
                {.inputs = row.inputs, .training = true, .backward = true, .inputGradients = true}, {}, *backend);
    return passes;
}

TEST_CASE("cudnn: accepts every convolution, pooling and normalisation of the table, and random ones") {
    auto rows = conformanceTable();
    for (std::uint64_t seed = 0; seed < 200; ++seed)
        rows.push_back(randomWindow(seed));
    std::set<std::tuple<ConvolutionPass::Result, bool, bool>> kinds;
    std::set<std::size_t> families;
    for (const ConformanceRow& row : rows) {
        INFO(row.name);
        const auto passes = passesOf(row);
        CHECK((passes.size() >= 3 || !row.name.starts_with("Conv")));
        for (const Pass& any : passes) {
            families.insert(any.index());
            if (!std::holds_alternative<ConvolutionPass>(any)) {
                CHECK(cuda::operationsOf(any, CUDNN_DATA_FLOAT).size() == 1);
                continue;
            }
            const auto& pass = std::get<ConvolutionPass>(any);
            kinds.emplace(pass.result, pass.bias, pass.relu);
            for (const cudnnDataType_t type : {CUDNN_DATA_FLOAT, CUDNN_DATA_BFLOAT16})
                CHECK(cuda::operationsOf(pass, type).size() == 1 + pass.bias + pass.relu);
        }
    }
    CHECK(kinds.size() == 5);
    CHECK(families.size() == std::variant_size_v<Pass>);
}

TEST_CASE("cudnn: refuses a convolution whose sizes do not agree") {
    ConvolutionPass pass{{{2, 1, 8, 9, 4}, {2, 1, 8, 9, 6}, {}, {3, 1, 1, 1}, {3, 1, 1, 1}}};
    CHECK_NOTHROW(cuda::operationsOf(pass, CUDNN_DATA_FLOAT));
    pass.window.positions.width = 7;
    for (const auto result : {ConvolutionPass::Positions, ConvolutionPass::Image, ConvolutionPass::Weights}) {
        pass.result = result;
        CHECK_THROWS_WITH_AS(cuda::operationsOf(pass, CUDNN_DATA_FLOAT), doctest::Contains("BAD_PARAM"), Error);
    }
}

TEST_CASE("cudnn: accepts the arrays of an execution, with a bias or without") {
    alignas(16) float memory[5][4];
    CHECK_NOTHROW(cuda::variantPack(ConvolutionPass(), {memory[0], memory[1], memory[2], memory[3]}, memory[4]));
    CHECK_NOTHROW(cuda::variantPack(ConvolutionPass(), {memory[0], memory[1], memory[2], nullptr}, memory[4]));
    CHECK_NOTHROW(cuda::variantPack(device::NormalizationPass(), {memory[0], memory[1], memory[2]}, memory[4]));
}

// The description's keys are not documented. These are the ones that cuDNN 9.19 reads.
#if CUDNN_VERSION / 100 == 919
cuda::Target describedH100() {
    constexpr std::string_view json = R"({
        "deviceName": "NVIDIA H100", "deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0,
        "isTccDriver": 0, "supportCoopLaunch": 1, "multiProcessorCount": 132, "warpSize": 32,
        "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64], "maxThreadsPerBlock": 1024,
        "maxThreadsPerSM": 2048, "maxCtasPerSM": 32, "regsPerBlock": 65536, "maxRegistersPerSM": 65536,
        "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024,
        "maxSharedMemoryPerSM": 233472, "oversizedSharedMemoryPerBlock": 0, "totalGlobalMem": 85000000000,
        "supportClusterLaunch": 1, "maxClusterSize": 8,
        "smClockRateKHz": 1980000, "memClockRateKHz": 2619000, "l2CacheSize": 52428800})";
    const std::vector gpu{
        cuda::Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
            .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::vector(json.begin(), json.end() + 1))
            .finalize()};
    return [gpu](cudnnBackendDescriptorType_t type, cuda::Descriptor& descriptor) {
        if (type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
            descriptor.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, gpu);
        if (type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
            descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, gpu);
    };
}

void checkPlans(const ConformanceRow& row, ml::Precision precision) {
    const cuda::Target target = describedH100();
    for (const Pass& any : passesOf(row)) {
        if (!std::holds_alternative<ConvolutionPass>(any))
            continue;
        const auto& pass = std::get<ConvolutionPass>(any);
        INFO(row.name, ", precision ", precision, ", result ", pass.result, ", ", pass.window.image.channels, " to ",
             pass.window.positions.channels);
        // A fused pass may have none.
        CHECK((cuda::choosePlan(target, pass, precision) || pass.bias));
    }
}

TEST_CASE("cudnn: has plans on an H100 for the table, and for a U-Net in each precision") {
    for (const ConformanceRow& row : conformanceTable())
        checkPlans(row, ml::Precision::Float32);
    const auto unet = ml::models::unet({}, {.device = "reference"});
    for (const auto precision : {ml::Precision::Float32, ml::Precision::TensorFloat32, ml::Precision::BFloat16})
        checkPlans({"a U-Net", {{8, 1, 128, 128}}, [&](const std::vector<ml::Tensor>& x) { return unet(x); }},
                   precision);
}

// These engines are compiled at run time, so their plans cannot be finished without the driver.
TEST_CASE("cudnn: has engines for pooling and batch normalisation, and its heuristics take such passes") {
    const auto passes = passesOf(largeRow());
    CHECK(passes.size() == 6);
    for (const Pass& pass : passes) {
        cuda::Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
        graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, cuda::operationsOf(pass, CUDNN_DATA_FLOAT)).finalize();
        CHECK(graph.get<std::int64_t>(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, CUDNN_TYPE_INT64, 1).at(0) > 0);
    }
    auto rows = conformanceTable();
    std::erase_if(rows, [](const ConformanceRow& row) { return row.inputs[0][0] != 3 || row.inputs[0][1] != 8; });
    rows.push_back(largeRow());
    for (std::uint64_t seed = 0; seed < 20; ++seed)
        rows.push_back(randomWindow(seed));
    const cuda::Target target = describedH100();
    for (const ConformanceRow& row : rows)
        for (const Pass& pass : passesOf(row))
            if (!std::holds_alternative<ConvolutionPass>(pass))
                CHECK_NOTHROW_MESSAGE(cuda::choosePlan(target, pass, ml::Precision::Float32), row.name);
}
#else
TEST_CASE("cudnn: has plans on an H100") {
    MESSAGE("SKIPPED: the description of the GPU is for cuDNN 9.19");
}
#endif

} // namespace
} // namespace elsa::test
