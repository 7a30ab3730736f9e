#pragma once

#include "elsa/ml/graph/Layer.h"
#include "elsa/ml/layers/Options.h"

namespace elsa::ml {

/// In training, zeroes each element with probability `rate` and scales the others up to keep the mean.
class Dropout : public Layer {
public:
    explicit Dropout(double rate, const NameOptions& options = {});
};

} // namespace elsa::ml
