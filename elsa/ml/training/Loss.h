#pragma once

#include "elsa/ml/graph/Config.h"

namespace elsa::ml {

/// The mean of a term over all elements or, for the categorical losses, over all samples and positions.
class Loss {
public:
    /// "mse", "mae", "huber", "binary_crossentropy", "categorical_crossentropy" or "sparse_categorical_crossentropy"
    explicit Loss(const std::string& name) : Loss(Config{{"type", name}}) {}
    /// From the `config()` of another.
    explicit Loss(Config config);

    const Config& config() const { return config_; }

private:
    Config config_;
};

struct LossOptions {
    /// The factor of this output's loss in the model's.
    double weight = 1;
};

struct HuberOptions {
    /// The error from which the loss is linear.
    double delta = 1;
    double weight = 1;
};

struct CrossEntropyOptions {
    /// Whether the model gives logits instead of probabilities. If it ends in a softmax or a sigmoid, leave this off:
    /// the loss then reads the logits before that layer by itself.
    bool fromLogits = false;
    double weight = 1;
};

struct MeanSquaredError : Loss {
    explicit MeanSquaredError(const LossOptions& options = {});
};

struct MeanAbsoluteError : Loss {
    explicit MeanAbsoluteError(const LossOptions& options = {});
};

struct Huber : Loss {
    explicit Huber(const HuberOptions& options = {});
};

/// Targets lie between 0 and 1.
struct BinaryCrossEntropy : Loss {
    explicit BinaryCrossEntropy(const CrossEntropyOptions& options = {});
};

/// The channels are the classes, and targets have the output's shape: see `oneHot`.
struct CategoricalCrossEntropy : Loss {
    explicit CategoricalCrossEntropy(const CrossEntropyOptions& options = {});
};

/// Targets are class numbers, in the output's shape without its channel axis or with one channel.
struct SparseCategoricalCrossEntropy : Loss {
    explicit SparseCategoricalCrossEntropy(const CrossEntropyOptions& options = {});
};

} // namespace elsa::ml
