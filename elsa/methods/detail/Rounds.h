#pragma once

#include "elsa/methods/detail/Methods.h"
#include "elsa/restoration/detail/Simulator.h"

namespace elsa::detail {

/// Trains a restorer on simulated scans: first of a cautious estimate of the sample, and then, round by round, of its
/// own result. It keeps checkpoints, and goes on from the last one to the same weights.
struct Rounds {
    /// Adjacent slices of the real scan.
    struct Slab {
        Draft draft;
        DataContainer<float> firstObject;
    };

    const Simulator& simulator;
    const Drafter& drafter;
    ExampleSampling sampling;
    /// How many, and how long in all: in seconds, or else in steps. With seconds, the steps are a guess.
    Index count, steps;
    std::optional<double> seconds;
    /// Whether the network is untrained.
    bool fresh;
    /// For a checkpoint.
    ml::LoadOptions loading;

    /// `takeSample` is not called if an earlier run has finished. It gives the steps and the losses.
    Findings train(ml::Model<float>& network, Workshop& workshop,
                   const std::function<std::vector<Slab>()>& takeSample) const;
};

} // namespace elsa::detail
