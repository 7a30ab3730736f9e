#pragma once

#include "elsa/core/Shape.h"

namespace elsa::detail {

/// An index outside [0, count), mirrored about the first and the last one as often as it takes.
inline Index mirrored(Index index, Index count) {
    if (index >= 0 && index < count)
        return index;
    const Index period = count > 1 ? 2 * count - 2 : 1;
    const Index rest = (index % period + period) % period;
    return rest < count ? rest : period - rest;
}

} // namespace elsa::detail
