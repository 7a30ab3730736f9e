#include "elsa/ml/backend/cudnn/Engines.h"

#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/ml/backend/cudnn/Kernels.h"
#include "elsa/ml/backend/cudnn/Operations.h"
#include "elsa/ml/backend/cudnn/Plans.h"
#include "elsa/ml/backend/cudnn/Runtime.h"

#include <numeric>

namespace elsa::ml::detail::cuda {
namespace {

using device::ConvolutionPass;

/// As from cudaMalloc, which is more than the arena gives.
constexpr std::size_t workspaceAlignment = 256;

/// In bfloat16, a convolution's workspace starts with narrow copies of its three arrays.
device::Engine engineOf(const Context& context, const device::Pass& pass, const ExecutionPlan& plan) {
    std::vector<Index> narrowed;
    std::size_t written = 0;
    if (const auto* one = std::get_if<ConvolutionPass>(&pass); one && context.precision == Precision::BFloat16) {
        narrowed = {one->window.image.size(), weightsOf(*one).size(), one->window.positions.size()};
        written = one->written();
    }
    const auto room = [](Index count) { return roundUp<std::size_t>(2 * count, workspaceAlignment); };

    const auto run = [=](const std::vector<void*>& arrays, std::byte* workspace) {
        const OnGpu current(context.gpu);
        workspace += -reinterpret_cast<std::uintptr_t>(workspace) % workspaceAlignment;
        std::vector<void*> given = arrays;
        for (std::size_t i = 0; i < narrowed.size(); workspace += room(narrowed[i++])) {
            given[i] = workspace;
            if (i != written)
                narrowToBfloat16(context.stream, static_cast<float*>(arrays[i]), given[i], narrowed[i]);
        }
        check(
            cudnnBackendExecute(context.cudnn, plan.descriptor.handle(), variantPack(pass, given, workspace).handle()),
            "cudnnBackendExecute");
        if (!narrowed.empty())
            widenFromBfloat16(context.stream, given[written], static_cast<float*>(arrays[written]), narrowed[written]);
    };
    return {std::transform_reduce(narrowed.begin(), narrowed.end(), workspaceAlignment + plan.workspaceBytes,
                                  std::plus(), room),
            run};
}

/// cuDNN compiles its kernels for pooling and normalisation at run time, for each shape. A small tensor, on which ours
/// take microseconds, would not win that time back.
bool pays(const device::Pass& pass) {
    constexpr Index large = Index{1} << 21;
    if (const auto* pooling = std::get_if<device::PoolingPass>(&pass))
        return pooling->window.image.size() >= large;
    const auto* normalization = std::get_if<device::NormalizationPass>(&pass);
    return normalization == nullptr || normalization->grid.size() >= large;
}

} // namespace

std::shared_ptr<const device::Engine> findEngine(const Context& context, const device::Pass& pass) {
    if (!pays(pass))
        return nullptr;
    const OnGpu current(context.gpu);
    try {
        if (const auto plan = choosePlan(targetOf(context.cudnn), pass, context.precision))
            return std::make_shared<device::Engine>(engineOf(context, pass, *plan));
    } catch (const Error& error) {
        debug("{}", error.what());
    }
    if (const auto* one = std::get_if<ConvolutionPass>(&pass); one && !one->bias)
        debug("cuDNN has no engine for a convolution of {} to {} channels, so a slower kernel runs it",
              one->window.image.channels, one->window.positions.channels);
    return nullptr;
}

} // namespace elsa::ml::detail::cuda
