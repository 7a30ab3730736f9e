#pragma once

#include "elsa/core/DataContainer.h"

#include <optional>

namespace elsa::detail {

/// What the air beside the object says of the beam.
struct Air {
    std::vector<Range> columns;
    /// Its attenuation in each view, and the variance that noise alone gives those.
    std::vector<double> levels;
    double noise = 0;
    /// The object's greatest attenuation, on average over the views.
    double contrast = 0;
};

/// Measures the given columns, or else looks for air at both edges. `sample` is (view, row, column), as transmission or
/// as attenuation. Air is level, stays so in every view, and is the brightest part; an object that is wider than the
/// detector thickens from the edge on.
std::optional<Air> findAir(const DataContainer<float>& sample, bool attenuation, std::optional<Range> columns);

} // namespace elsa::detail
