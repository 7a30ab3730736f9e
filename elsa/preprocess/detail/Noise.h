#pragma once

#include "elsa/core/DataContainer.h"

namespace elsa::detail {

/// For each column of (view, row, column), the variance of its noise, if that is independent from pixel to pixel. Only
/// the object's fine detail changes quickly from view to view, so this measures how quickly the coarse detail does.
std::vector<double> noiseByColumn(const DataContainer<float>& values, const std::vector<double>& angles);

/// Fresh noise of that variance, in the same shape.
DataContainer<float> noiseLike(const DataContainer<float>& values, const std::vector<double>& angles);

} // namespace elsa::detail
