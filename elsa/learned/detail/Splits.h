#pragma once

#include "elsa/learned/Noise2Inverse.h"

namespace elsa::detail {

void requireViewsToSplit(Index views, Index splits, const std::string& owner);

/// Views are dealt in the order of their angles modulo `period`.
DataContainer<float> splitReconstructions(const Projector& projector, const DataContainer<float>& lineIntegrals,
                                          const SplitOptions& options, double period);

} // namespace elsa::detail
