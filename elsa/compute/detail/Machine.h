#pragma once

#include "elsa/core/Shape.h"

#include <functional>
#include <memory>
#include <typeinfo>

namespace elsa::detail {

/// `count` runs of `bytes`, which follow each other on a device and lie `pitch` apart on the host.
struct Runs {
    Index bytes, count = 1, pitch = bytes;
};

/// A kernel is plain data whose `operator()(Index)` may be called for all indices at once, on the host or on a GPU. A
/// GPU finds its code by its type, which the `cuda` folder beside the kernel must list.
struct KernelCall {
    const std::type_info& type;
    const void* kernel;
    void (*callOnHost)(const void* kernel, Index count);
};

/// Unscaled complex transforms in place, of `count` rows or squares that follow each other.
struct Transforms {
    Index length, count;
    bool square = false;

    auto operator<=>(const Transforms&) const = default;
};

/// A device with memory of its own, which works in order while the host goes on. It serves one thread.
/// Meanwhile one other thread may download, and one may allocate, mark and upload.
class Machine {
public:
    /// A moment in the device's work.
    using Mark = std::shared_ptr<void>;

    virtual ~Machine() = default;

    /// Throws `DeviceMemoryError` if there is too little.
    virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;

    virtual Mark mark() = 0;
    /// These wait for the work before the mark, and return once all has arrived. Later work runs meanwhile.
    virtual void upload(void* to, const void* host, const Runs& runs, const Mark& after) = 0;
    virtual void download(void* host, const void* from, const Runs& runs, const Mark& after) = 0;
    /// Until all is done. Others may then use its memory.
    virtual void wait() = 0;
    /// Makes later work wait for what other libraries have queued on the device's default stream.
    virtual void followOthers() {}

    virtual void launch(const KernelCall& call, Index count) = 0;
    /// `scratch` gives memory that lasts through the work that is queued next.
    using Scratch = std::function<void*(std::size_t bytes)>;
    virtual void transform(float* values, const Transforms& transforms, bool inverse, const Scratch& scratch) = 0;
};

/// That of the device "emulated". Its memory is the host's, but faults when the host's own code touches it.
std::unique_ptr<Machine> makeEmulatedMachine();
/// The names of the types of all kernels that those have run.
std::vector<std::string> emulatedKernels();

extern "C" {
/// In the CUDA module. The caller owns the result.
Machine* elsaOpenMachine(int gpu);
bool elsaHasKernel(const char* typeName);
}

} // namespace elsa::detail
