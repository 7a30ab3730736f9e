#pragma once

// Scanning an estimate again, in simulation.

#include "elsa/core/detail/Random.h"
#include "elsa/preprocess/detail/Scanner.h"
#include "elsa/projectors/Projector.h"

namespace elsa::detail {

/// Another object of the same kind: square slices (z, y, x), mirrored or not, turned about the axis by `angle` and
/// shrunk by `zoom`. What comes into view is air, or with `endless` the slice's mirror image.
DataContainer<float> turnedObject(const DataContainer<float>& object, double angle, double zoom, bool mirror,
                                  bool endless);

/// Adds small, faint balls to the matter, or anywhere with `endless`. An estimate has lost such detail, and a network
/// that never saw any would learn to remove it.
void plantInclusions(DataContainer<float>& object, bool endless, Random random);

/// The line integrals that the scanner would measure, with its blur, its noise and its rings. The projector has a row
/// for each slice. An object wider than the detector is taken to lie within as much matter as the real one.
DataContainer<float> rescan(const Projector& projector, const DataContainer<float>& object, const Scanner& scanner,
                            Random random);

} // namespace elsa::detail
