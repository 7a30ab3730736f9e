#pragma once

// CUDA's runtime, with exceptions and owners.

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

namespace elsa::ml::detail::cuda {

/// Throws `Error` unless the call succeeded.
void check(cudaError_t status, const char* call);

/// Makes a GPU the thread's current one while it lives. The caller's other libraries get theirs back.
class OnGpu {
public:
    explicit OnGpu(int gpu);
    ~OnGpu();
    OnGpu(const OnGpu&) = delete;
    OnGpu& operator=(const OnGpu&) = delete;

private:
    int gpu_;
    int before_;
};

/// Aligned to 256 bytes. Throws `DeviceMemoryError` if there is too little.
std::shared_ptr<std::byte> allocateOn(int gpu, std::size_t bytes);

/// The owner of a handle that `create` writes.
template <class Handle, class Create, class Destroy>
std::shared_ptr<std::remove_pointer_t<Handle>> owned(const Create& create, Destroy destroy) {
    Handle handle = nullptr;
    create(&handle);
    return {handle, destroy};
}

} // namespace elsa::ml::detail::cuda
