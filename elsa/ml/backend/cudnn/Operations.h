#pragma once

#include "elsa/ml/backend/cudnn/Descriptor.h"
#include "elsa/ml/backend/device/Passes.h"

namespace elsa::ml::detail::cuda {

/// The finalised operations of a pass, with sums in float. A convolution's tensors are of `type`, and all others are
/// float. This needs no GPU.
std::vector<Descriptor> operationsOf(const device::Pass& pass, cudnnDataType_t type);

/// The arrays for one execution, in the pass's order; null ones are left out. The pack points into `pass`.
Descriptor variantPack(const device::Pass& pass, const std::vector<void*>& given, void* workspace);

/// The weights, seen as an image of the window's size.
device::Grid weightsOf(const device::ConvolutionPass& pass);

} // namespace elsa::ml::detail::cuda
