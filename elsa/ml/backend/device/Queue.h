#pragma once

#include "elsa/ml/backend/device/Kernels.h"
#include "elsa/ml/backend/device/Passes.h"
#include "elsa/ml/maths/Updates.h"

#include <functional>
#include <memory>

namespace elsa::ml::detail::device {

using Product = MatrixProduct<float>;

/// A library's kernel for one `Pass`. Its arrays come in that pass's order, and must be aligned to 16 bytes.
struct Engine {
    static constexpr std::size_t alignment = 16;

    std::size_t workspaceBytes = 0;
    std::function<void(const std::vector<void*>& arrays, std::byte* workspace)> run;
};

/// One device's memory, and work that it does in order. Only what reads results waits for that work.
class Queue {
public:
    virtual ~Queue() = default;

    /// Throws `DeviceMemoryError` if there is too little.
    virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
    virtual void fill(std::byte* memory, unsigned char byte, std::size_t bytes) = 0;
    /// `host` is free again on return. The bytes travel while earlier work runs, and land in `memory` after it.
    virtual void copyIn(std::byte* memory, const void* host, std::size_t bytes) = 0;
    virtual void copyOut(void* host, const std::byte* memory, std::size_t bytes) = 0;
    virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes) = 0;
    /// Queues a copy of the state to the host. The result waits for that copy, and not for work queued after it.
    virtual std::function<StepState()> readLater(const StepState* state) = 0;
    /// Makes later work wait for what other libraries have queued on the device's default stream.
    virtual void followOthers() {}
    /// The `cudaStream_t` of a GPU.
    virtual void* nativeStream() const { return nullptr; }

    virtual void launch(const Kernel& kernel, Index count) = 0;
    virtual void reduce(const Reduction& reduction, Index sets, Index terms) = 0;
    virtual void multiply(const Product& product) = 0;
    /// Null if there is none for this pass.
    virtual std::shared_ptr<const Engine> engine(const Pass& pass) = 0;

    /// Runs nothing, and returns a function that queues all that `work` would. It is empty if that cannot be done.
    virtual std::function<void()> record(const std::function<void()>& work) = 0;
};

} // namespace elsa::ml::detail::device
