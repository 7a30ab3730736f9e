#pragma once

#include "elsa/ml/backend/device/Kernels.h"

#include <cuda_runtime_api.h>

namespace elsa::ml::detail::cuda {

void launch(cudaStream_t stream, const device::Kernel& kernel, Index count);
/// `partial` has room for `maxPartialSums`.
void reduce(cudaStream_t stream, const device::Reduction& reduction, Index sets, Index terms, device::Sums* partial);

void narrowToBfloat16(cudaStream_t stream, const float* from, void* to, Index count);
void widenFromBfloat16(cudaStream_t stream, const void* from, float* to, Index count);

} // namespace elsa::ml::detail::cuda
