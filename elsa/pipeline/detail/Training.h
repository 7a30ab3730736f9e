#pragma once

#include "elsa/learned/detail/Assessment.h"
#include "elsa/pipeline/detail/ReportPage.h"
#include "elsa/pipeline/detail/Workforce.h"

namespace elsa::detail {

/// Trains a denoiser, watches its loss on held-out regions, and leaves it with the weights that did best there. With a
/// journal it saves checkpoints, and goes on from the last one to the same result. Each rank brings its own sample.
class Training {
public:
    /// It runs for `request.time`, or else for `request.steps`. `journal` may be null.
    Training(ml::Model<float>& model, const Request& request, const Journal* journal, const Workforce& workforce);

    bool finished() const { return finished_; }
    /// The options have their normalisation. `voxels` are those of the whole volume.
    void run(const SharedSlabs& sample, const Noise2InverseOptions& options, Index voxels);

    const TrainingCurve& curve() const { return curve_; }
    Index steps() const { return steps_; }

private:
    /// Whether training should go on.
    bool check(const HeldOut& heldOut);
    void restoreBest();
    void save() const;
    void load(const ml::Config& record);

    ml::Model<float>& model_;
    const Request& request_;
    const Journal* journal_;
    const Workforce& workforce_;
    bool resumed_ = false, finished_ = false;
    Index steps_ = 0;
    TrainingCurve curve_;
    /// The training losses since the curve's last point.
    std::vector<double> recent_;

    /// At the best check: the tiles' losses, and the weights one after the other.
    std::vector<double> bestLosses_, bestWeights_;
    Index bestStep_ = 0;
    /// How many checks in a row have been clearly worse.
    Index worse_ = 0;
};

} // namespace elsa::detail
