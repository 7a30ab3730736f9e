#pragma once

#include "elsa/core/detail/Random.h"

#include <array>

namespace elsa::detail {

/// Catmull and Rom's, for the four values around a position.
ELSA_HOST_DEVICE inline float cubicWeight(int which, float t) {
    return (which == 0   ? ((2 - t) * t - 1) * t
            : which == 1 ? (3 * t - 5) * t * t + 2
            : which == 2 ? ((4 - 3 * t) * t + 1) * t
                         : (t - 1) * t * t) /
           2;
}

inline std::array<float, 4> cubicWeights(float t) {
    return {cubicWeight(0, t), cubicWeight(1, t), cubicWeight(2, t), cubicWeight(3, t)};
}

} // namespace elsa::detail
