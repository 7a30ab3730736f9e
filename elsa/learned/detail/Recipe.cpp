#include "elsa/learned/detail/Recipe.h"

#include "elsa/ml/training/Models.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {

ml::Model<float> freshNetwork(Index channels, Index width, const ml::ModelOptions& options) {
    ml::Model<float> model = ml::models::unet({.channels = channels, .width = width, .depth = 1}, options);
    // Muon's steps have a fixed size, so they soon outweigh small first weights.
    for (const std::string& name : model.parameterNames())
        if (const DataContainer<float> values = model.parameter(name); values.rank() == 4 && values.shape(3) == 3)
            model.setParameter(name, values * 0.25F);
    return model;
}

double passesOf(double steps, Index voxels) {
    const Noise2InverseOptions usual;
    return steps * usual.batchSize * usual.patchSize * usual.patchSize / voxels;
}

ml::Optimizer tuningOptimizer(double steps, Index voxels) {
    const double rate = 0.02 * std::min(std::cbrt(500 / steps), 0.5);
    const double decay = 0.05 * std::clamp(passesOf(steps, voxels) / manyPasses, 1.0, 4.0);
    return ml::Muon(
        {.learningRate = rate, .adamShare = 0.5, .weightDecay = decay, .schedule = ml::Schedule::oneCycle(0, 0.1)});
}

} // namespace elsa::detail
