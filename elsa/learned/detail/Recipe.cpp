#include "elsa/learned/detail/Recipe.h"

#include "elsa/ml/training/Models.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {

Noise2InverseOptions defaultSampling(Index slices) {
    return {.neighbours = std::min<Index>(slices - 1, 2)};
}

ml::Model<float> defaultDenoiser(Index channels, const ml::ModelOptions& options) {
    ml::Model<float> model = ml::models::unet({.channels = channels, .width = 16, .depth = 1}, options);
    // Muon's steps have a fixed size, so they soon outweigh small first weights.
    for (const std::string& name : model.parameterNames())
        if (const DataContainer<float> values = model.parameter(name); values.rank() == 4 && values.shape(3) == 3)
            model.setParameter(name, values * 0.25F);
    return model;
}

ml::Optimizer defaultOptimizer(double steps, bool fresh) {
    const double rate = 0.02 * std::min(std::cbrt(500 / steps), fresh ? 1 : 0.5);
    return ml::Muon(
        {.learningRate = rate, .adamShare = 0.5, .weightDecay = 0.05, .schedule = ml::Schedule::oneCycle(0, 0.1)});
}

Index defaultSteps(Index voxels) {
    return std::clamp<Index>(std::llround(4 * std::sqrt(voxels) / 100) * 100, 300, 100000);
}

} // namespace elsa::detail
