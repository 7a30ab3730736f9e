#pragma once

#include "elsa/ml/backend/cudnn/Descriptor.h"
#include "elsa/ml/backend/device/Queue.h"
#include "elsa/ml/graph/Precision.h"

namespace elsa::ml::detail::cuda {

/// What outlives an engine: its GPU, and a handle that queues on that stream.
struct Context {
    int gpu;
    cudaStream_t stream;
    cudnnHandle_t cudnn;
    Precision precision;
};

/// Null if cuDNN has none for this pass, or if our own kernel serves better.
std::shared_ptr<const device::Engine> findEngine(const Context& context, const device::Pass& pass);

} // namespace elsa::ml::detail::cuda
