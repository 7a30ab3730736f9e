#pragma once

#include "elsa/compute/detail/Teams.h"

#include <cuda_runtime_api.h>

#include <map>
#include <string>
#include <typeinfo>

#ifdef __CUDACC__
#include "elsa/ml/backend/cudnn/Launch.h"
#endif

namespace elsa::detail {

using Launcher = void (*)(cudaStream_t stream, const void* kernel, Index count);

/// By the name of the kernel's type.
std::map<std::string, Launcher, std::less<>>& kernelTable();

#ifdef __CUDACC__
template <class Work>
__global__ void __launch_bounds__(teamThreads) callTeam(const __grid_constant__ Work work) {
    __shared__ typename Work::Shared shared;
    const auto thread = static_cast<int>(threadIdx.x);
    typename Work::Own own = work.start(blockIdx.x, thread);
    for (int round = 0; round < work.rounds(); ++round) {
        work.stage(own, thread, round, shared);
        __syncthreads();
        work.use(own, round, shared);
        __syncthreads();
    }
    work.finish(own);
}

template <class Kernel>
void launch(cudaStream_t stream, const Kernel& kernel, Index count) {
    ml::detail::cuda::launchEach(stream, kernel, count);
}

template <class Work>
void launch(cudaStream_t stream, const InTeams<Work>& kernel, Index teams) {
    callTeam<<<static_cast<unsigned>(teams), teamThreads, 0, stream>>>(kernel.work);
    ml::detail::cuda::check(cudaGetLastError(), "a kernel's launch");
}

template <class Kernel>
void launchAs(cudaStream_t stream, const void* kernel, Index count) {
    launch(stream, *static_cast<const Kernel*>(kernel), count);
}

/// Compiles these for the GPU, and enters them in the table.
template <class... Kernels>
bool listKernels() {
    (kernelTable().emplace(typeid(Kernels).name(), launchAs<Kernels>), ...);
    return true;
}
#endif

} // namespace elsa::detail
