#pragma once

// Whole detector rows that give no signal, as a broken line of a flat panel does.

#include "elsa/geometry/Scan.h"

#include <map>

namespace elsa::detail {

/// For each of them, the row that stands in for it.
using StandIns = std::map<Index, Index>;

/// Runs of up to four rows that the beam reaches on both sides, judged by the first flat and the first dark. There may
/// be no darks.
StandIns findDeadRows(const Frames& flats, const Frames& darks);

Frames withStandIns(const Frames& frames, const StandIns& standIns);

} // namespace elsa::detail
