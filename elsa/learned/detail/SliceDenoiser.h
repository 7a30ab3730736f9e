#pragma once

#include "elsa/learned/detail/DenoiserNotes.h"
#include "elsa/solvers/Solvers.h"

namespace elsa::detail {

/// Applies a network, which must outlive the result, to a slice or to each slice of a volume.
Denoiser<float> denoiserOf(ml::Model<float>& model, const Normalization& normalization);

/// One slice (y, x) of split reconstructions (split, z, y, x), with all that the notes say.
DataContainer<float> denoisedSlice(ml::Model<float>& network, const DenoiserNotes& notes,
                                   const DataContainer<float>& parts, Index z);

} // namespace elsa::detail
