#pragma once

#include "elsa/learned/Noise2Inverse.h"

namespace elsa::detail {

void requireViewsToSplit(Index views, Index splits, const std::string& owner);

/// Views are dealt in the order of their angles modulo `period`.
DataContainer<float> splitReconstructions(const Projector& projector, const DataContainer<float>& lineIntegrals,
                                          const SplitOptions& options, double period);

/// An index outside [0, count), mirrored about the first and the last one as often as it takes.
inline Index mirrored(Index index, Index count) {
    const Index period = count > 1 ? 2 * count - 2 : 1;
    const Index rest = (index % period + period) % period;
    return rest < count ? rest : period - rest;
}

} // namespace elsa::detail
