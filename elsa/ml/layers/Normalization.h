#pragma once

#include "elsa/ml/layers/Activation.h"

namespace elsa::ml {

struct BatchNormOptions {
    /// The share of each batch in the running statistics, as in PyTorch.
    double momentum = 0.1;
    double epsilon = 1e-5;
    Activation activation = {};
    std::string name = {};
};

/// Normalises each channel: by the batch's statistics in training, else (and when frozen) by the running ones.
class BatchNorm : public Layer {
public:
    explicit BatchNorm(const BatchNormOptions& options = {});
};

struct GroupNormOptions {
    double epsilon = 1e-5;
    Activation activation = {};
    std::string name = {};
};

/// Normalises groups of neighbouring channels, within each sample.
class GroupNorm : public Layer {
public:
    explicit GroupNorm(Index groups, const GroupNormOptions& options = {});
};

} // namespace elsa::ml
