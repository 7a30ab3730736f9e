// A solver whose prior is a denoiser.

#include "elsa/learned/Layers.h"
#include "elsa/learned/Networks.h"
#include "elsa/learned/detail/DenoiserNotes.h"
#include "elsa/learned/detail/SliceDenoiser.h"
#include "elsa/methods/detail/Iterative.h"
#include "elsa/methods/detail/Sample.h"
#include "elsa/ml/onnx/Onnx.h"
#include "elsa/projectors/detail/FbpWithin.h"
#include "elsa/restoration/detail/RestorerNotes.h"

namespace elsa::detail {
namespace {

ml::Model<float> openPrior(const ReconstructOptions& options, const std::string& device) {
    requireWithin("--weight", options.weight.value_or(1), 1e-9, 1e9);
    if (options.model.empty())
        fail("--method pnp needs --model, with a denoiser such as elsa denoise --save-model writes");
    ml::Model<float> model = options.model.open({device, ml::tomographyLayers()});
    if (projectorOf(model))
        fail<FileError>("{}: holds a geometry, so it is no denoiser; use --method learned", options.model.string());
    return model;
}

class PlugAndPlay : public Iterative {
public:
    PlugAndPlay(const Request& request, const Staff& staff)
        : Iterative(request.reconstruct, {.sinograms = 4, .slices = 12, .halo = 8}),
          model_(openPrior(options(), staff.devices[0])), notes_(readDenoiserNotes(model_.notes(), options().model)) {}

    Prepared prepare(const SlabSource& source, const Findings& /*findings*/, Workshop& workshop) override {
        const Normalization normalization =
            notes_
                ? notes_->normalizationFor(source.voxelSize, normalizationOf(source, workshop, {2, options().filter}))
                : Normalization();
        const auto restorer = readRestorerNotes(model_, options().model);
        const Denoiser<float> prior =
            restorer ? denoiserOf(model_, *restorer, source.voxelSize) : denoiserOf(model_, normalization);
        Prepared prepared = solvingBy(
            [=, this](const Projector& projector, const DataContainer<float>& lines, SolverOptions<float> solving) {
                const Range side{0, projector.domain().shape().back()};
                solving.start = fbpWithin(projector, lines, options().filter, {side, side});
                return plugAndPlay(projector, lines, prior, options().weight, solving);
            },
            options().weight);
        prepared.notes.set("filter", toString(options().filter));
        return prepared;
    }

private:
    ml::Model<float> model_;
    std::optional<DenoiserNotes> notes_;
};

} // namespace

MethodKind plugAndPlayMethod() {
    return {"pnp", {"iterations", "bounds", "weight", "model", "filter"}, opened<PlugAndPlay>};
}

} // namespace elsa::detail
