#pragma once

#include "elsa/ml/graph/Config.h"

namespace elsa::ml {

/// A factor on an optimizer's learning rate, which changes as training goes on.
class Schedule {
public:
    /// Always 1.
    Schedule() : Schedule(Config{{"type", std::string("constant")}}) {}
    /// From the `config()` of another.
    explicit Schedule(Config config);

    /// Multiplies the rate by `factor` after every `steps` steps.
    static Schedule step(Index steps, double factor = 0.1);

    // With `steps` = 0 the next two span each call of `fit`, whether epochs or seconds bound it.

    /// Half a cosine, from 1 to `last`.
    static Schedule cosine(Index steps = 0, double last = 0);
    /// Half a cosine from 1/25 up to 1 over the share `warmUp` of the steps, and another down to 0.
    static Schedule oneCycle(Index steps = 0, double warmUp = 0.3);

    /// The factor for a step, counted from 0, that lies `progress` (0 to 1) of the way through a call of `fit`.
    double factor(Index step, double progress = 0) const;
    bool spansFit() const;

    const Config& config() const { return config_; }

private:
    Config config_;
};

} // namespace elsa::ml
