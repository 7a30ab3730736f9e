#pragma once

// Three independent ways to find the axis. They take (view, row, column).

#include "elsa/preprocess/Center.h"

#include <optional>

namespace elsa::detail {

/// Opposite views are mirror images about the axis. It needs about half a turn, and works for any object.
std::optional<CenterEstimate> centerFromMirror(const DataContainer<float>& lines, const std::vector<double>& angles);

/// The centre of mass circles the axis. It uses every view, but needs an object that stays inside the detector.
std::optional<CenterEstimate> centerFromMass(const DataContainer<float>& lines, const std::vector<double>& angles);

/// Edges are sharpest at the right centre. It takes a dozen reconstructions, and looks only near `start`.
std::optional<CenterEstimate> centerFromSharpness(const DataContainer<float>& lines, const std::vector<double>& angles,
                                                  const CenterEstimate& start);

/// With a Gaussian of this deviation, up to a factor.
std::vector<double> blurred(const std::vector<double>& profile, double blur);

} // namespace elsa::detail
