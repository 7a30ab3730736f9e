#include "elsa/pipeline/PlugAndPlay.h"

#include "elsa/geometry/detail/Geometries.h"
#include "elsa/learned/detail/SliceDenoiser.h"
#include "elsa/restoration/detail/RestorerNotes.h"

namespace elsa {

using namespace detail;

Denoiser<float> denoiserOf(ml::Model<float>& model) {
    if (const auto restorer = readRestorerNotes(model, "the model"))
        return denoiserOf(model, *restorer, restorer->voxelSize);
    const auto notes = readDenoiserNotes(model.notes(), "the model");
    return denoiserOf(model, notes ? notes->normalization : Normalization{});
}

DataContainer<float> plugAndPlay(const Projector& projector, const DataContainer<float>& lineIntegrals,
                                 ml::Model<float>& denoiser, std::optional<double> weight,
                                 SolverOptions<float> options) {
    if (options.start.empty() && circularBeam(projector.geometry()) != nullptr && allFinite(lineIntegrals))
        options.start = fbp(projector, lineIntegrals);
    return plugAndPlay(projector, lineIntegrals, denoiserOf(denoiser), weight, options);
}

} // namespace elsa
