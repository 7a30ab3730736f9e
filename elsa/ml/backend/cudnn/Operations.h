#pragma once

#include "elsa/ml/backend/cudnn/Descriptor.h"
#include "elsa/ml/backend/device/WindowKernels.h"

namespace elsa::ml::detail::cuda {

/// How a variant pack names the arrays. Those between fused operations have no memory.
enum TensorId : std::int64_t { ImageId = 1, WeightsId, PositionsId, BiasId, ProductId, BiasedId };

/// The finalised operations of a pass, on tensors of `type` with sums in float. This needs no GPU.
std::vector<Descriptor> operationsOf(const device::ConvolutionPass& pass, cudnnDataType_t type);

/// The arrays for one execution, in the order of their ids. The bias may be null.
Descriptor variantPack(std::vector<void*> arrays, void* workspace);

/// The weights, seen as an image of the window's size.
device::Grid weightsOf(const device::ConvolutionPass& pass);

} // namespace elsa::ml::detail::cuda
