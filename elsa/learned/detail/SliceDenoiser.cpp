#include "elsa/learned/detail/SliceDenoiser.h"

#include "elsa/core/detail/Gaussian.h"
#include "elsa/core/detail/Text.h"
#include "elsa/learned/detail/HeldOut.h"

#include <algorithm>

namespace elsa::detail {

Denoiser<float> denoiserOf(ml::Model<float>& model, const Normalization& normalization) {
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

DataContainer<float> denoisedSlice(ml::Model<float>& network, const DenoiserNotes& notes,
                                   const DataContainer<float>& parts, Index z) {
    std::vector<SplitSlab> one;
    one.push_back({parts.reshaped(parts.descriptor()), Range{z, z + 1}});
    const Noise2InverseOptions options{.neighbours = network.inputShapes()[0][1] / 2,
                                       .normalization = notes.normalization,
                                       .symmetric = notes.symmetric};
    DataContainer<float> slice = Noise2Inverse(std::move(one), options).apply(network).slice(0);
    if (notes.strength != 1)
        (slice *= static_cast<float>(notes.strength)) +=
            meanOfSplits(parts, z) * static_cast<float>(1 - notes.strength);
    if (const auto share = static_cast<float>(notes.fallback.share); share > 0)
        (slice *= 1 - share) += blurredImages(meanOfSplits(parts, z), notes.fallback.width) * share;
    return slice;
}

} // namespace elsa::detail
