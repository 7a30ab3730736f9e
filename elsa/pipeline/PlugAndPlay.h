#pragma once

#include "elsa/ml/training/Model.h"
#include "elsa/projectors/Projector.h"
#include "elsa/solvers/Solvers.h"

namespace elsa {

/// Applies a network to a slice or to each slice of a volume. It may take an odd number of adjacent slices as its
/// channels. One that `denoise` trained gets the normalisation that it knows, and any other the values as they are.
/// The model must outlive the result.
Denoiser<float> denoiserOf(ml::Model<float>& model);

/// With that denoiser. Unless a start is given, it is the FBP where the geometry has one.
DataContainer<float> plugAndPlay(const Projector& projector, const DataContainer<float>& lineIntegrals,
                                 ml::Model<float>& denoiser, std::optional<double> weight = {},
                                 SolverOptions<float> options = {});

} // namespace elsa
