#pragma once

#include "elsa/core/Shape.h"

namespace elsa::ml {

/// Which inputs an output depends on, along one image axis: output `o` reads no input outside
/// [(o * stride + first) / upsampling, (o * stride + last) / upsampling]. The default is a pointwise layer's.
/// Tiled prediction derives its halo from this.
struct Footprint {
    Index first = 0;
    Index last = 0;
    Index stride = 1;
    Index upsampling = 1;
};

} // namespace elsa::ml
