// Stages that several corrections share.
#pragma once

#include "elsa/preprocess/detail/Stage.h"

namespace elsa::detail {

/// Changes only the layout.
StagePointer relabelled(std::function<void(Layout&)> change);

/// Subtracts a level from each view.
StagePointer levelled(const std::vector<double>& levels);

/// Move each view back by its shift: along its rows, with the axis then in the column `center`, or along its columns.
StagePointer shiftedAcross(std::vector<double> shifts, double center);
StagePointer shiftedAlong(const Layout& in, std::vector<double> shifts);

/// Turns the frames about the point where the axis meets the central row, until the axis runs along the columns and
/// the detector faces the source.
StagePointer turnedUpright(const Layout& in);

} // namespace elsa::detail
