#pragma once

#include "elsa/projectors/Projector.h"

#include <memory>

namespace elsa::detail {

/// A parallel beam's projector and its transpose by gridding, in the time of a Fourier FBP each. It equals the direct
/// pair but for the finest detail. It needs voxels of the pixels' size, and 32 or more of both.
std::unique_ptr<LinearOperator<float>> fourierPair(const Projector& projector);

/// Whether that is possible, and clearly faster. It does not depend on the number of slices.
bool fourierPairIsFaster(const Projector& projector);

/// That pair or a copy of the projector, whichever is faster.
std::unique_ptr<LinearOperator<float>> fasterPair(const Projector& projector);

} // namespace elsa::detail
