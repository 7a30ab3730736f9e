#include "python/bindings/ModelInUse.h"
#include "python/bindings/Toolkit.h"

namespace elsa::python {
namespace {

using Text = std::string;
using MaybeText = std::optional<Text>;

template <class L, class Held>
void defineLayer(nb::module_& module, const char* type, const char* argument, const char* help) {
    nb::class_<L, ml::Layer>(module, type, help)
        .def(
            "__init__", [](L* self, const Held& held, const Text& name) { new (self) L(held, {name}); },
            nb::arg(argument), nb::kw_only(), "name"_a = "");
}

void bindNetworks(nb::module_& module) {
    const ml::models::FbpUNetOptions unet;
    module.def(
        "fbp_unet",
        [](const Projector& projector, Index width, Index depth, const Text& filter, double scale,
           const MaybeText& device, std::uint64_t seed) {
            return ml::models::fbpUNet(projector, {width, depth, parseFilter(filter), scale},
                                       {device.value_or("auto"), seed});
        },
        "projector"_a, "width"_a = unet.width, "depth"_a = unet.depth, nb::kw_only(), "filter"_a = "ramp",
        "scale"_a = 1.0, "device"_a = nb::none(), "seed"_a = 0, Unlocked(),
        "FBP plus a U-Net's correction. `scale` is a usual attenuation.");
    module.def(
        "filtered_fbp",
        [](const Projector& projector, Index taps, const MaybeText& device) {
            return ml::models::filteredFbp(projector, taps, {device.value_or("auto")});
        },
        "projector"_a, "taps"_a = 31, nb::kw_only(), "device"_a = nb::none(), Unlocked(),
        "FBP whose filter is the ramp, convolved with the parameter 'filter.weight'. That starts as an impulse.");
    const ml::models::PrimalDualOptions paper;
    module.def(
        "learned_primal_dual",
        [](const Projector& projector, Index iterations, Index memory, Index width, bool fromFbp, double scale,
           const MaybeText& device, std::uint64_t seed) {
            return ml::models::learnedPrimalDual(projector, {iterations, memory, width, fromFbp, scale},
                                                 {device.value_or("auto"), seed});
        },
        "projector"_a, "iterations"_a = paper.iterations, nb::kw_only(), "memory"_a = paper.memory,
        "width"_a = paper.width, "from_fbp"_a = paper.fromFbp, "scale"_a = 1.0, "device"_a = nb::none(), "seed"_a = 0,
        Unlocked(), "Learned Primal-Dual (Adler and Öktem, 2018). The image starts as the FBP, or else as zeros.");
}

} // namespace

void bindLearned(nb::module_& ml, nb::module_& module) {
    defineLayer<ml::Operator, std::shared_ptr<const LinearOperator<float>>>(
        ml, "Operator", "operator",
        "Any linear operator, on each channel. To load its model, give it to `load` by name.");
    defineLayer<ml::Projector, Projector>(ml, "Projector", "projector",
                                          "Projects each channel. It is saved with its geometry.");
    defineLayer<ml::BackProjector, Projector>(ml, "BackProjector", "projector", "The projector's transpose.");
    nb::class_<ml::Fbp, ml::Layer>(ml, "Fbp", "Filtered back-projection of each channel.")
        .def(
            "__init__",
            [](ml::Fbp* self, const Projector& projector, const Text& filter, const Text& name) {
                new (self) ml::Fbp(projector, {parseFilter(filter), name});
            },
            "projector"_a, "filter"_a = "ramp", nb::kw_only(), "name"_a = "");
    bindNetworks(ml);

    module.def("projector_of", projectorOf, "model"_a, "The projector that a model holds, or None.");
    module.def(
        "apply_model",
        [](const Projector& projector, const Array& lines, ml::Model<float>& model) {
            const ModelInUse use(model);
            return applyModel(projector, lines, model);
        },
        "projector"_a, "line_integrals"_a, "model"_a,
        "Reconstructs with a network, slice by slice if it takes one. It refuses another geometry than its own.");
}

} // namespace elsa::python
