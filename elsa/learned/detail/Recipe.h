#pragma once

// How `denoise` trains when it is told nothing else. docs/denoising.md gives the reasons.

#include "elsa/learned/Noise2Inverse.h"

namespace elsa::detail {

/// The options for a scan of so many slices.
Noise2InverseOptions defaultSampling(Index slices);

ml::Model<float> defaultDenoiser(Index channels, const ml::ModelOptions& options);

/// `fresh`: whether the network is untrained.
ml::Optimizer defaultOptimizer(bool fresh);

Index defaultSteps(Index voxels);

} // namespace elsa::detail
