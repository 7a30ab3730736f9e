#include "elsa/ml/backend/cudnn/Engines.h"

#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/ml/backend/cudnn/Kernels.h"
#include "elsa/ml/backend/cudnn/Operations.h"
#include "elsa/ml/backend/cudnn/Plans.h"
#include "elsa/ml/backend/cudnn/Runtime.h"

#include <array>

namespace elsa::ml::detail::cuda {
namespace {

using device::ConvolutionArrays;
using device::ConvolutionPass;

/// As from cudaMalloc, which is more than the arena gives.
constexpr std::size_t workspaceAlignment = 256;

/// In bfloat16, the workspace starts with narrow copies of the three arrays.
device::Engine engineOf(const Context& context, const ConvolutionPass& pass, const ExecutionPlan& plan) {
    const bool narrow = context.precision == Precision::BFloat16;
    const std::array sizes{pass.window.image.size(), weightsOf(pass).size(), pass.window.positions.size()};
    const auto room = [=](std::size_t i) {
        return narrow ? roundUp<std::size_t>(2 * sizes[i], workspaceAlignment) : 0;
    };
    const std::size_t written = pass.written();

    const auto run = [=](const ConvolutionArrays& arrays, std::byte* workspace) {
        const OnGpu current(context.gpu);
        workspace += -reinterpret_cast<std::uintptr_t>(workspace) % workspaceAlignment;
        const std::array wide{arrays.image, arrays.weights, arrays.positions};
        std::vector<void*> given{wide[0], wide[1], wide[2], arrays.bias};
        for (std::size_t i = 0; narrow && i < wide.size(); workspace += room(i++)) {
            given[i] = workspace;
            if (i != written)
                narrowToBfloat16(context.stream, wide[i], given[i], sizes[i]);
        }
        check(cudnnBackendExecute(context.cudnn, plan.descriptor.handle(), variantPack(given, workspace).handle()),
              "cudnnBackendExecute");
        if (narrow)
            widenFromBfloat16(context.stream, given[written], wide[written], sizes[written]);
    };
    return {workspaceAlignment + room(0) + room(1) + room(2) + plan.workspaceBytes, run};
}

} // namespace

std::shared_ptr<const device::Engine> findEngine(const Context& context, const ConvolutionPass& pass) {
    const OnGpu current(context.gpu);
    try {
        if (const auto plan = choosePlan(targetOf(context.cudnn), pass, context.precision))
            return std::make_shared<device::Engine>(engineOf(context, pass, *plan));
    } catch (const Error& error) {
        debug("{}", error.what());
    }
    if (!pass.bias)
        debug("cuDNN has no engine for a convolution of {} to {} channels, so a slower kernel runs it",
              pass.window.image.channels, pass.window.positions.channels);
    return nullptr;
}

} // namespace elsa::ml::detail::cuda
