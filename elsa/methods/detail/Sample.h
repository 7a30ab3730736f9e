#pragma once

// What a denoiser learns from.

#include "elsa/learned/detail/HeldOut.h"
#include "elsa/methods/detail/Workshop.h"

namespace elsa::detail {

/// Reconstructs interleaved sets of a slab's views.
SplitSlab splitSlab(const SlabInput& input, const Layout& layout, const SplitOptions& options);

/// This part's slices if they fit, else thin slabs from all their heights.
SharedSlabs takeSample(Workshop& workshop, const Layout& layout, const SplitOptions& options, Index neighbours);

/// Of the busiest of three slices that depend neither on the slice range nor on the budget.
Normalization normalizationOf(const SlabSource& source, Workshop& workshop, const SplitOptions& options);

} // namespace elsa::detail
