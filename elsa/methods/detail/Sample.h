#pragma once

// What a denoiser learns from, and is judged on.

#include "elsa/learned/detail/Assessment.h"
#include "elsa/methods/detail/Workshop.h"
#include "elsa/preprocess/detail/Noise.h"

namespace elsa::detail {

/// Reconstructs interleaved sets of a slab's views.
SplitSlab splitSlab(const SlabInput& input, const Layout& layout, const SplitOptions& options);

struct Sample {
    SharedSlabs slabs;
    /// Of the line integrals behind them.
    ColumnNoise noise;
    /// Whether it is one slab of all the slices of this part of the job.
    bool complete = false;
};

/// This part's slices if they fit, else thin slabs from all their heights. `use` is "trained" or "judged".
Sample takeSample(Workshop& workshop, const Layout& layout, const SplitOptions& options, Index neighbours,
                  const char* use);

/// Of the slabs of all parts of the pool.
Normalization normalizationOf(const std::vector<SplitSlab>& slabs, const Pool& pool = {});

} // namespace elsa::detail
