#pragma once

#include "elsa/geometry/Scan.h"

#include <algorithm>

namespace elsa::detail {

/// Up to three rows from different heights of all frames, as (frame, row, column): enough to tell one frame from
/// another.
inline DataContainer<float> probeOf(const Frames& frames) {
    const Index height = frames.shape()[1];
    const Index step = std::max<Index>((height + 2) / 3, 1);
    return frames.read({0, frames.count()}, {std::min(step / 2, height), height}, step);
}

} // namespace elsa::detail
