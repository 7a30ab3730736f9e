#pragma once

// How `denoise` trains when it is told nothing else. docs/denoising.md gives the reasons.

#include "elsa/learned/Noise2Inverse.h"

namespace elsa::detail {

/// The options for a scan of so many slices.
Noise2InverseOptions defaultSampling(Index slices);

ml::Model<float> defaultDenoiser(Index channels, const ml::ModelOptions& options);

/// How often so many steps come past each voxel. From `manyPasses` on, the network can learn the noise by heart.
double passesOf(double steps, Index voxels);
inline constexpr double manyPasses = 40;

/// For a run of about so many steps. `fresh`: whether the network is untrained.
ml::Optimizer defaultOptimizer(double steps, Index voxels, bool fresh);

/// What a time limit is taken to be worth, to choose the learning rate by.
inline constexpr double usualStepsPerSecond = 400;

/// `signal` is the object's share of the variance of the FBP; the rest is noise.
Index defaultSteps(Index voxels, double signal = 1);

} // namespace elsa::detail
