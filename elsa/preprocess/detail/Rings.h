#pragma once

#include "elsa/core/DataContainer.h"

namespace elsa::detail {

/// How many rows to each side take part in cleaning one.
inline constexpr Index ringHalo = 2;

/// Takes the stripes out of these rows of line integrals (view, row, column).
void removeRings(DataContainer<float>& lines, Range rows, const std::vector<double>& angles);

/// What that holds beside so many rows.
double ringBytes(Index rows, Index columns);

} // namespace elsa::detail
