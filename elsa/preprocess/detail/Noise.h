#pragma once

#include "elsa/core/DataContainer.h"

namespace elsa::detail {

/// The variance of the noise in each column, if that is independent from pixel to pixel.
struct ColumnNoise {
    std::vector<double> variances;
    /// How many independent values they rest on in all.
    double freedom = 0;
};

/// Of (view, row, column). Only the object's fine detail changes quickly from view to view, so this measures how
/// quickly the coarse detail does.
ColumnNoise noiseByColumn(const DataContainer<float>& values, const std::vector<double>& angles);

/// Fresh noise of these variances along the last axis.
DataContainer<float> freshNoise(const Shape& shape, const std::vector<double>& variances);

} // namespace elsa::detail
