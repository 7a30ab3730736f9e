#include "elsa/compute/detail/Place.h"

#include "elsa/compute/detail/MemoryPool.h"
#include "elsa/core/detail/Boxes.h"
#include "elsa/core/detail/Gaussian.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/ml/backend/device/CudaModule.h"
#include "elsa/ml/compile/Devices.h"

#include <utility>

namespace elsa::detail {
namespace {

/// By GPU, and -1 for "emulated".
thread_local std::map<int, std::shared_ptr<MemoryPool>> pools;
thread_local double headroom = 1;

} // namespace

bool hasMachine(const std::string& device) {
    return device == "emulated" || ml::detail::gpuOf(device);
}

Place::Place(const std::string& device) {
    if (!hasMachine(device))
        return;
    const int gpu = ml::detail::gpuOf(device).value_or(-1);
    if (!pools.contains(gpu))
        pools.emplace(gpu, std::make_shared<MemoryPool>(
                               gpu < 0 ? makeEmulatedMachine()
                                       : std::unique_ptr<Machine>(ELSA_CUDA_FUNCTION(elsaOpenMachine)(gpu))));
    pool_ = pools[gpu];
}

Machine& Place::machine() const {
    return pool_->machine();
}

bool Place::holds(const void* values) const {
    return !onHost() && pool_->holds(static_cast<const std::byte*>(values));
}

std::shared_ptr<std::byte> Place::take(std::size_t bytes) const {
    return pool_->take(bytes, headroom);
}

double Place::finishReduction(DataContainer<double> partial, bool largest) const {
    while (partial.size() > 1) {
        DataContainer<double> fewer = room<double>(Shape{ceilDiv(partial.size(), 512)});
        each(Reduce<ScaledValues<double>>{{partial.data()}, partial.size(), fewer.size(), largest, fewer.data()},
             fewer.size());
        partial = std::move(fewer);
    }
    return fetched(partial)[0];
}

DataContainer<float> Place::blurredAlong(const DataContainer<float>& values, Index axis, double deviation) const {
    if (onHost())
        return detail::blurredAlong(values, axis, deviation);
    axis += axis < 0 ? values.rank() : 0;
    const std::vector<float> taps = gaussianTaps(deviation);
    DataContainer<float> result = room(values.descriptor());
    each(ConvolveAlong{values.data(), result.data(), table(taps).get(), std::ssize(taps) / 2, values.shape(axis),
                       elementCount({values.shape().begin() + axis + 1, values.shape().end()})},
         result.size());
    return result;
}

DataContainer<float> Place::cutOut(DataContainer<float> volume, const Box& box) const {
    if (onHost() || (volume.shape(1) == box.y.size() && volume.shape(2) == box.x.size()))
        return detail::cutOut(std::move(volume), box);
    DataContainer<float> part = room({volume.shape(0), box.y.size(), box.x.size()});
    each(CopyBox{volume.data(), part.data(), volume.shape(1), volume.shape(2), box.y.begin, box.x.begin, box.y.size(),
                 box.x.size()},
         part.size());
    return part;
}

void Place::transform(float* values, const Transforms& transforms, bool inverse) const {
    std::shared_ptr<std::byte> scratch;
    machine().transform(values, transforms, inverse, [&](std::size_t bytes) { return (scratch = take(bytes)).get(); });
}

Headroom::Headroom(double factor) : before_(std::exchange(headroom, factor)) {}

Headroom::~Headroom() {
    headroom = before_;
}

void releaseIdleDeviceMemory() {
    for (const auto& [gpu, pool] : pools)
        pool->release();
}

} // namespace elsa::detail
