#pragma once

#include "elsa/core/Shape.h"

namespace elsa::detail {

/// The arrays (z, y, x) of a `TvDenoiser` on the host. The dual variable is in units of the weight, and is 0 in the
/// last row and column. `deep` is null unless differences between slices count.
struct TvArrays {
    Index depth, height, width;
    const float* noisy;
    float *clean, *right, *down, *deep;
    float weight, lowest, highest, rate;
};

/// The two halves of a step, for some rows of all slices.
void cleanRows(const TvArrays& arrays, Range rows);
void moveDualRows(const TvArrays& arrays, Range rows);

} // namespace elsa::detail
