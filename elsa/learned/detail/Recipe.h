#pragma once

// How `denoise` trains when it is told nothing else. docs/denoising.md gives the reasons.

#include "elsa/learned/Noise2Inverse.h"

namespace elsa::detail {

/// The options for a scan of so many slices.
Noise2InverseOptions defaultSampling(Index slices);

ml::Model<float> defaultDenoiser(Index channels, const ml::ModelOptions& options);

/// For a run of about so many steps. `fresh`: whether the network is untrained.
ml::Optimizer defaultOptimizer(double steps, bool fresh);

/// What a time limit is taken to be worth, to choose the learning rate by.
inline constexpr double usualStepsPerSecond = 400;

Index defaultSteps(Index voxels);

} // namespace elsa::detail
