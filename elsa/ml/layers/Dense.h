#pragma once

#include "elsa/ml/layers/Activation.h"

namespace elsa::ml {

struct DenseOptions {
    Activation activation = {};
    bool bias = true;
    Initializer initializer = Initializer::glorotUniform();
    Initializer biasInitializer = Initializer::zeros();
    std::string name = {};
};

/// (batch, features) to (batch, units). The weight's shape is (units, features).
class Dense : public Layer {
public:
    explicit Dense(Index units, const DenseOptions& options = {});
};

} // namespace elsa::ml
