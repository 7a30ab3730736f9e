#pragma once

#include "elsa/core/Box.h"
#include "elsa/projectors/Fbp.h"

namespace elsa::detail {

/// That part of the `fbp` of square slices (z, y, x), by the algorithm that the whole would take. On the CPU and on a
/// circle, the rest is not computed. The lines may lie at the place of the projector.
DataContainer<float> fbpWithin(const Projector& projector, const DataContainer<float>& lines, Filter kind,
                               const Box& box);

} // namespace elsa::detail
