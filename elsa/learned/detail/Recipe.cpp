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

double passesOf(double steps, Index voxels) {
    const Noise2InverseOptions usual;
    return steps * usual.batchSize * usual.patchSize * usual.patchSize / voxels;
}

ml::Optimizer defaultOptimizer(double steps, Index voxels, bool fresh) {
    const double rate = 0.02 * std::min(std::cbrt(500 / steps), fresh ? 1 : 0.5);
    const double decay = 0.05 * std::clamp(passesOf(steps, voxels) / manyPasses, 1.0, 4.0);
    return ml::Muon(
        {.learningRate = rate, .adamShare = 0.5, .weightDecay = decay, .schedule = ml::Schedule::oneCycle(0, 0.1)});
}

Index defaultSteps(Index voxels, double signal) {
    const Index usual = std::clamp<Index>(std::llround(4 * std::sqrt(voxels) / 100) * 100, 300, 100000);
    // The less of the object there is to learn, the sooner the network turns to the noise.
    const double passes = std::max(10 * manyPasses * std::sqrt(std::max(signal, 0.0)), manyPasses);
    return std::min(usual, std::max<Index>(std::llround(passes / passesOf(20, voxels)) * 20, 60));
}

} // namespace elsa::detail
