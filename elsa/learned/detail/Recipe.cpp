#include "elsa/learned/detail/Recipe.h"

#include "elsa/ml/training/Models.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {

Noise2InverseOptions defaultSampling(Index slices) {
    return {.neighbours = std::min<Index>(slices - 1, 2)};
}

ml::Model<float> defaultDenoiser(Index channels, const ml::ModelOptions& options) {
    return ml::models::unet({.channels = channels, .width = 16, .depth = 1}, options);
}

ml::Optimizer defaultOptimizer(bool fresh) {
    return ml::Muon({.learningRate = fresh ? 0.02 : 0.01, .schedule = ml::Schedule::oneCycle(0, 0.1)});
}

Index defaultSteps(Index voxels) {
    return std::clamp<Index>(std::llround(0.75 * std::sqrt(voxels) / 50) * 50, 200, 20000);
}

} // namespace elsa::detail
