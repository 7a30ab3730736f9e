#include "elsa/ml/compile/Devices.h"

#include "elsa/ml/backend/device/CudaModule.h"
#include "elsa/ml/backend/device/DeviceBackend.h"
#include "elsa/ml/backend/device/HostQueue.h"
#include "elsa/ml/backend/dnnl/DnnlBackend.h"
#include "elsa/ml/backend/reference/ReferenceLayer.h"
#include "elsa/ml/compile/QuickCheck.h"

#include <charconv>

namespace elsa::ml::detail {
namespace {

using device::elsaCountGpus;
using device::elsaOpenQueue;

int countGpus() {
    return ELSA_CUDA_FUNCTION(elsaCountGpus)();
}

std::optional<double> deviationOfFirstGpu() {
    if (!device::cudaIsInstalled() || countGpus() == 0)
        return {};
    return deviationFromReference(openDevice<float>("cuda"));
}

} // namespace

std::optional<int> gpuOf(const std::string& device) {
    constexpr std::string_view prefix = "cuda:";
    if (!device.starts_with(prefix))
        return device == "cuda" ? std::optional(0) : std::nullopt;
    int gpu = 0;
    const char* end = device.data() + device.size();
    const auto parsed = std::from_chars(device.data() + prefix.size(), end, gpu);
    if (parsed.ec != std::errc() || parsed.ptr != end || gpu < 0)
        fail("the device '{}' must name one GPU, as in 'cuda:0'", device);
    return gpu;
}

std::string resolveDevice(const std::string& device) {
    if (device == "auto") {
        static QuickCheck check;
        return check.passes("networks", deviationOfFirstGpu) ? "cuda" : "cpu";
    }
    if (const auto gpu = gpuOf(device)) {
        try {
            if (const int count = countGpus(); *gpu >= count)
                fail("CUDA sees {} GPU(s)", count);
        } catch (const InputError& error) {
            fail("the device '{}' is not available: {}; use the device 'cpu'", device, error.what());
        }
    } else if (device != "cpu" && device != "reference" && device != "emulated") {
        fail("unknown device '{}', expected one of: auto, cpu, cuda, reference", device);
    }
    return device;
}

template <>
std::unique_ptr<Backend<float>> openDevice(const std::string& device, Precision precision) {
    const std::string name = resolveDevice(device);
    if (const auto gpu = gpuOf(name))
        return device::makeDeviceBackend(
            name, std::unique_ptr<device::Queue>(ELSA_CUDA_FUNCTION(elsaOpenQueue)(*gpu, precision)));
    if (name == "emulated")
        return device::makeDeviceBackend(name, std::make_unique<device::HostQueue>());
    auto backend = name == "cpu" ? makeDnnlBackend() : nullptr;
    return backend ? std::move(backend) : makeReferenceBackend<float>();
}

template <>
std::unique_ptr<Backend<double>> openDevice(const std::string& device, Precision /*precision*/) {
    if (device != "auto" && (gpuOf(resolveDevice(device)) || device == "emulated"))
        fail("the device '{}' does not compute in double; use float, or the device 'reference'", device);
    return makeReferenceBackend<double>();
}

} // namespace elsa::ml::detail
