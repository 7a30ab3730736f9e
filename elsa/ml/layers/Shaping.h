#pragma once

#include "elsa/ml/graph/Layer.h"
#include "elsa/ml/layers/Options.h"

namespace elsa::ml {

/// Each sample as one vector, in C order. The image sizes must be known.
class Flatten : public Layer {
public:
    explicit Flatten(const NameOptions& options = {});
};

/// Gives each sample another shape, in which one size may be `any` and is then inferred.
class Reshape : public Layer {
public:
    explicit Reshape(const Shape& shape, const NameOptions& options = {});
};

/// The channels [begin, end).
class Slice : public Layer {
public:
    Slice(Index begin, Index end, const NameOptions& options = {});
};

} // namespace elsa::ml
