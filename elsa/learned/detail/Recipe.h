#pragma once

// How `denoise` trains. docs/denoising.md gives the reasons.

#include "elsa/learned/Noise2Inverse.h"

namespace elsa::detail {

ml::Model<float> freshNetwork(Index channels, Index width, const ml::ModelOptions& options);

/// How often so many steps come past each voxel. From `manyPasses` on, the network can learn the noise by heart.
double passesOf(double steps, Index voxels);
inline constexpr double manyPasses = 40;

/// For a run of Noise2Inverse of about so many steps, on a network that is trained already.
ml::Optimizer tuningOptimizer(double steps, Index voxels);

/// What a time limit is taken to be worth, to choose the learning rate by.
inline constexpr double usualStepsPerSecond = 400;

} // namespace elsa::detail
