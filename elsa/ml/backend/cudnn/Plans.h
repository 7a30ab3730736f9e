#pragma once

#include "elsa/ml/backend/cudnn/Descriptor.h"
#include "elsa/ml/backend/device/Passes.h"
#include "elsa/ml/graph/Precision.h"

#include <functional>
#include <optional>

namespace elsa::ml::detail::cuda {

struct ExecutionPlan {
    Descriptor descriptor;
    std::size_t workspaceBytes;
};

/// Tells an operation graph, heuristics or an execution plan which GPU it is for. A handle does that on a real one,
/// and a description of one does it in the tests.
using Target = std::function<void(cudnnBackendDescriptorType_t type, Descriptor& descriptor)>;
Target targetOf(cudnnHandle_t handle);

/// With the first engine that cuDNN's heuristics offer for this precision and that gives the same bits on every run.
/// Nothing is timed, so the choice repeats too.
std::optional<ExecutionPlan> choosePlan(const Target& target, const device::Pass& pass, Precision precision);

} // namespace elsa::ml::detail::cuda
