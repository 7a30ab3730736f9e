#pragma once

#include "elsa/core/DataContainer.h"

namespace elsa {

struct CenterEstimate {
    /// The detector column of the rotation axis, from 0.
    double center = 0;
    /// A rough standard error, in columns. It is infinite if the data say nothing; the centre is then the middle.
    double uncertainty = 0;
};

/// Finds the axis of a parallel-beam scan within the middle half of its detector, or anywhere on it for a full turn.
/// The line integrals are (view, row, column) or (view, column); a few dozen rows are enough.
CenterEstimate findCenter(const DataContainer<float>& lineIntegrals, const std::vector<double>& angles);

} // namespace elsa
