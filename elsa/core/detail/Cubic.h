#pragma once

#include <array>

namespace elsa::detail {

/// Catmull and Rom's, for the four values around a position.
inline std::array<float, 4> cubicWeights(float t) {
    return {((2 - t) * t - 1) * t / 2, ((3 * t - 5) * t * t + 2) / 2, ((4 - 3 * t) * t + 1) * t / 2,
            (t - 1) * t * t / 2};
}

} // namespace elsa::detail
