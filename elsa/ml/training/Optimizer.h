#pragma once

#include "elsa/ml/training/Schedule.h"

namespace elsa::ml {

/// A rule that turns gradients into new weights, by PyTorch's formulas. Its state lives in the model.
class Optimizer {
public:
    /// From the `config()` and `schedule()` of another.
    Optimizer(Config config, Schedule schedule);

    /// Before the schedule's factor.
    double learningRate() const { return config_.number("learning_rate"); }
    const Schedule& schedule() const { return schedule_; }
    const Config& config() const { return config_; }

private:
    Config config_;
    Schedule schedule_;
};

struct SgdOptions {
    double learningRate = 1e-2;
    double momentum = 0;
    bool nesterov = false;
    double weightDecay = 0;
    /// Scales the whole gradient down to this norm, then limits each element to `clipValue`. 0 turns either off.
    double clipNorm = 0;
    double clipValue = 0;
    Schedule schedule = {};
};

struct AdamOptions {
    double learningRate = 1e-3;
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    double weightDecay = 0;
    double clipNorm = 0;
    double clipValue = 0;
    Schedule schedule = {};
};

struct AdamWOptions {
    double learningRate = 1e-3;
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    double weightDecay = 1e-2;
    double clipNorm = 0;
    double clipValue = 0;
    Schedule schedule = {};
};

struct MuonOptions {
    double learningRate = 0.02;
    double momentum = 0.9;
    /// Adam's learning rate, as a share of `learningRate`.
    double adamShare = 0.15;
    /// As in AdamW, for the matrices alone.
    double weightDecay = 0;
    double clipNorm = 0;
    double clipValue = 0;
    Schedule schedule = {};
};

struct Sgd : Optimizer {
    explicit Sgd(const SgdOptions& options = {});
};

struct Adam : Optimizer {
    explicit Adam(const AdamOptions& options = {});
};

/// Adam whose weight decay shrinks the weights directly, instead of adding to the gradient.
struct AdamW : Optimizer {
    explicit AdamW(const AdamWOptions& options = {});
};

/// Jordan and others (2024): each weight matrix moves by its momentum, with all singular values made about equal. A
/// convolution's weight counts as (first axis, all others). Biases and matrices with a side under 8 are left to Adam.
struct Muon : Optimizer {
    explicit Muon(const MuonOptions& options = {});
};

} // namespace elsa::ml
