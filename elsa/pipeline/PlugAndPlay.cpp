#include "elsa/pipeline/PlugAndPlay.h"

#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/pipeline/detail/DenoiserNotes.h"
#include "elsa/pipeline/detail/Methods.h"

namespace elsa {

using namespace detail;

Denoiser<float> detail::denoiserOf(ml::Model<float>& model, const Normalization& normalization) {
    const std::vector<Shape> inputs = model.inputShapes();
    if (inputs.size() != 1 || inputs[0].size() != 4 || inputs[0][1] % 2 == 0)
        fail<ShapeError>("the model takes {}, expected a denoiser, which takes an odd number of adjacent slices",
                         toString(inputs[0]));
    const Noise2InverseOptions options{.neighbours = inputs[0][1] / 2, .normalization = normalization};
    return [&model, options](const DataContainer<float>& x) {
        if (x.rank() != 2 && x.rank() != 3)
            fail<ShapeError>("a denoiser takes (y, x) or (z, y, x), got {}", toString(x.shape()));
        // `Noise2Inverse` pads, tiles and finds the neighbours. It denoises the mean of its splits.
        DataContainer<float> twice({2, x.rank() == 3 ? x.shape(0) : 1, x.shape(x.rank() - 2), x.shape().back()});
        std::ranges::copy(x, std::ranges::copy(x, twice.begin()).out);
        return Noise2Inverse(std::move(twice), options).apply(model).reshaped(x.descriptor());
    };
}

Denoiser<float> denoiserOf(ml::Model<float>& model) {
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
