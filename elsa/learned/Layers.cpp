#include "elsa/learned/Layers.h"

#include "elsa/learned/detail/StoredProjector.h"
#include "elsa/ml/layers/detail/OperatorSpec.h"
#include "elsa/projectors/detail/DeviceRays.h"

namespace elsa::ml {
namespace {

using namespace detail;

elsa::Projector onCpu(const elsa::Projector& projector) {
    ProjectorOptions options = projector.options();
    options.device = "cpu";
    return {projector.geometry(), projector.domain().shape(), options};
}

std::shared_ptr<const LayerSpec> projectorSpec(const elsa::Projector& given, bool back) {
    const auto projector = std::make_shared<const elsa::Projector>(onCpu(given));
    return std::make_shared<OperatorSpec>(
        back ? SharedOperator<float>(Adjoint<float>(projector)) : SharedOperator<float>(projector),
        back ? "BackProjector" : "Projector", storeProjector(given),
        [=](const std::string& device, bool transposed, const float* from, float* to) {
            applyProjector(*projector, {device, transposed != back, true}, from, to);
        });
}

std::shared_ptr<const LayerSpec> fbpSpec(const elsa::Projector& given, Filter filter) {
    const auto fbp = std::make_shared<const elsa::Fbp>(onCpu(given), FbpOptions{filter});
    Config config = storeProjector(given);
    config.set("filter", toString(filter));
    return std::make_shared<OperatorSpec>(
        SharedOperator<float>(fbp), "Fbp", config,
        [=](const std::string& device, bool transposed, const float* from, float* to) {
            applyFbp(fbp->projector(), filter, {device, !transposed, true}, from, to);
        });
}

} // namespace

Projector::Projector(const elsa::Projector& projector, const NameOptions& options)
    : Layer(projectorSpec(projector, false), options.name) {}

BackProjector::BackProjector(const elsa::Projector& projector, const NameOptions& options)
    : Layer(projectorSpec(projector, true), options.name) {}

Fbp::Fbp(const elsa::Projector& projector, const FbpLayerOptions& options)
    : Layer(fbpSpec(projector, options.filter), options.name) {}

LayerRegistry tomographyLayers(LayerRegistry registry) {
    const auto add = [&, taken = registry.types()](const std::string& type, const LayerRegistry::Builder& builder) {
        if (std::ranges::count(taken, type) == 0)
            registry.add(type, builder);
    };
    add("Projector",
        [](const Config& config, const std::string& name) { return Projector(restoreProjector(config), {name}); });
    add("BackProjector",
        [](const Config& config, const std::string& name) { return BackProjector(restoreProjector(config), {name}); });
    add("Fbp", [](const Config& config, const std::string& name) {
        return Fbp(restoreProjector(config), {parseFilter(config.text("filter")), name});
    });
    return registry;
}

} // namespace elsa::ml
