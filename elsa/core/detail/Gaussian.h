#pragma once

#include "elsa/core/DataContainer.h"

namespace elsa::detail {

/// They add up to 1, and reach three deviations to each side.
std::vector<float> gaussianTaps(double deviation);

/// Along one axis, which is mirrored at its ends. A negative axis counts from the last.
DataContainer<float> blurredAlong(const DataContainer<float>& values, Index axis, double deviation);

/// Along the last two axes.
DataContainer<float> blurredImages(const DataContainer<float>& values, double deviation);

} // namespace elsa::detail
