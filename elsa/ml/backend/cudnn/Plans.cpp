#include "elsa/ml/backend/cudnn/Plans.h"

#include "elsa/ml/backend/cudnn/Operations.h"

#include <algorithm>

namespace elsa::ml::detail::cuda {
namespace {

constexpr std::int64_t maxWorkspace = std::int64_t{1} << 30;

bool acceptable(const Descriptor& engine, Precision precision, bool fused) {
    const auto refused = [&](cudnnBackendNumericalNote_t note) {
        if (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE)
            return precision == Precision::Float32;
        return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC || note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
               note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION || note == CUDNN_NUMERICAL_NOTE_FFT ||
               note == CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6 || note == CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13;
    };
    const auto numerics = engine.get<cudnnBackendNumericalNote_t>(
        CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    const auto behaviour = engine.get<cudnnBackendBehaviorNote_t>(
        CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
    // A short job would not win back the time that compiling a fused kernel takes.
    return std::ranges::none_of(numerics, refused) &&
           (!fused || std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0);
}

Descriptor aimedAt(const Target& target, cudnnBackendDescriptorType_t type) {
    Descriptor descriptor(type);
    target(type, descriptor);
    return descriptor;
}

std::optional<ExecutionPlan> firstPlan(const Target& target, const Descriptor& graph, cudnnBackendHeurMode_t mode,
                                       Precision precision, const device::ConvolutionPass* convolution) {
    const bool fused = convolution != nullptr && convolution->bias;
    Descriptor heuristics = aimedAt(target, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    if (!heuristics.tryFinalize())
        return {};
    for (const Descriptor& config :
         heuristics.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)) {
        const Descriptor engine = config.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
        // A convolution's engine 0 is the generic one, which both modes offer. It waits its turn among the fallbacks.
        const bool generic = convolution != nullptr &&
                             engine.get<std::int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1).at(0) == 0;
        if ((generic && mode != CUDNN_HEUR_MODE_FALLBACK) || !acceptable(engine, precision, fused))
            continue;
        Descriptor plan = aimedAt(target, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        if (!plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {config}).tryFinalize())
            continue;
        const auto bytes = plan.get<std::int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
        if (bytes <= maxWorkspace)
            return ExecutionPlan{plan, static_cast<std::size_t>(bytes)};
    }
    return {};
}

// cuDNN 9 marks the two handle attributes as deprecated, but its early releases know no other way.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
constexpr Descriptor::Name graphHandle = CUDNN_ATTR_OPERATIONGRAPH_HANDLE;
constexpr Descriptor::Name planHandle = CUDNN_ATTR_EXECUTION_PLAN_HANDLE;
#pragma GCC diagnostic pop

} // namespace

Target targetOf(cudnnHandle_t handle) {
    return [handle](cudnnBackendDescriptorType_t type, Descriptor& descriptor) {
        if (type != CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
            descriptor.set(type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR ? graphHandle : planHandle,
                           CUDNN_TYPE_HANDLE, handle);
    };
}

std::optional<ExecutionPlan> choosePlan(const Target& target, const device::Pass& pass, Precision precision) {
    const cudnnDataType_t type = precision == Precision::BFloat16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    Descriptor graph = aimedAt(target, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operationsOf(pass, type)).finalize();
    // The fallback engines are slow, so a fused pass is better left to an unfused one.
    const auto* convolution = std::get_if<device::ConvolutionPass>(&pass);
    if (auto plan = firstPlan(target, graph, CUDNN_HEUR_MODE_A, precision, convolution);
        plan || (convolution != nullptr && convolution->bias))
        return plan;
    return firstPlan(target, graph, CUDNN_HEUR_MODE_FALLBACK, precision, convolution);
}

} // namespace elsa::ml::detail::cuda
