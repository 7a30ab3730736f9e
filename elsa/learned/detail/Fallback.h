#pragma once

// A scan that is both tiny and nearly all noise teaches a network less than a Gaussian blur knows.

#include "elsa/core/DataContainer.h"

namespace elsa::detail {

struct Fallback {
    /// How much of the result is the blurred FBP, and the blur's deviation in pixels.
    double share = 0;
    double width = 0;

    /// Both are one slice (y, x).
    void mixInto(DataContainer<float>& result, const DataContainer<float>& noisy) const;
};

/// From one square slice of (split, z, y, x), for a volume of so many voxels. Nearly any scan gets the share 0.
Fallback chooseFallback(const DataContainer<float>& parts, Index z, Index voxels);

} // namespace elsa::detail
