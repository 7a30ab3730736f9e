#pragma once

#include "elsa/learned/detail/HeldOut.h"
#include "elsa/methods/detail/Workshop.h"

namespace elsa::detail {

/// How long to train: in seconds, or else in steps.
struct Budget {
    std::optional<Index> steps;
    std::optional<double> seconds;
};

/// Trains a denoiser, watches its loss on held-out regions, and leaves it with the weights that did best there. It
/// keeps checkpoints, and goes on from the last one to the same result. Each part of a job brings its own sample.
class Training {
public:
    /// A checkpoint replaces `model`, and is opened with `options`.
    Training(ml::Model<float>& model, const Budget& budget, const ml::LoadOptions& options, Workshop& workshop);

    /// Unless an earlier run has finished. The options have their normalisation. `voxels` are those of the whole
    /// volume.
    void run(const SharedSlabs& sample, const Noise2InverseOptions& options, Index voxels);

    Index steps() const { return steps_; }
    /// Its steps, and its losses by step.
    Findings findings() const;

private:
    /// Whether training should go on.
    bool check(const HeldOut& heldOut);
    void restoreBest();
    void save() const;
    void load(const Findings& record, const ml::LoadOptions& options);

    ml::Model<float>& model_;
    Budget budget_;
    Workshop& workshop_;
    Pool pool_;
    bool resumed_ = false, finished_ = false;
    Index steps_ = 0;
    Points trainingLosses_, heldOutLosses_;
    /// The training losses since the curve's last point.
    std::vector<double> recent_;

    /// At the best check: the tiles' losses, and the weights one after the other.
    std::vector<double> bestLosses_, bestWeights_;
    Index bestStep_ = 0;
    /// How many checks in a row have been clearly worse.
    Index worse_ = 0;
};

} // namespace elsa::detail
