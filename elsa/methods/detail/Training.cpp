#include "elsa/methods/detail/Training.h"

#include "elsa/core/Progress.h"
#include "elsa/core/detail/Assumptions.h"
#include "elsa/learned/detail/Recipe.h"
#include "elsa/ml/training/detail/ModelFile.h"
#include "elsa/preprocess/detail/Statistics.h"

#include <sstream>
#include <utility>

namespace elsa::detail {

Training::Training(ml::Model<float>& model, const Budget& budget, const ml::LoadOptions& options, Workshop& workshop)
    : model_(model), budget_(budget), workshop_(workshop), pool_(workshop.pool()) {
    if (const auto record = workshop.kept("training"))
        load(*record, options);
}

Findings Training::findings() const {
    return {{"trained steps", steps_},
            {"training losses", flattened(trainingLosses_)},
            {"held-out losses", flattened(heldOutLosses_)}};
}

void Training::run(const SharedSlabs& sample, const Noise2InverseOptions& options, Index voxels) {
    if (finished_)
        return;
    const std::optional<double> time = budget_.seconds;
    const Index total = time ? Index{1} << 30 : *budget_.steps;
    const double expected = time ? *time * usualStepsPerSecond : total;
    if (resumed_)
        info("resuming training at step {}", steps_);
    else
        model_.compile(ml::MeanSquaredError(), tuningOptimizer(expected, voxels));
    if (time)
        info("training for {}", formatDuration(*time));

    // The checks together take a few percent of the time, or more where a few steps can overfit.
    const auto checks = static_cast<Index>(std::clamp(
        std::max(expected / 150, std::min(passesOf(expected, voxels) / manyPasses, expected / 40)), 1.0, 40.0));
    const HeldOut heldOut(sample, options, static_cast<Index>(std::min(200 * expected / checks, 1e6)) / pool_.parts);
    Progress progress("training", time ? 0 : total - steps_, "steps");
    const double before = model_.state().training->fitSeconds;
    progress.setTimeLimit(time ? *time - before : 0);

    const Index first = steps_;
    double secondStep = 0;
    double nextSave = 2;
    const auto afterSteps = [&](ml::Model<float>& model, ml::Epoch& epoch) {
        const Index made = model.steps() - std::exchange(steps_, model.steps());
        // By the fit's clock, on which all ranks agree.
        const double share = time ? model.state().training->fitSeconds / *time : static_cast<double>(steps_) / total;
        recent_.push_back(epoch.logs.at("loss"));
        if (epoch.last || share * std::min(100.0, expected / 20) >= trainingLosses_.size() + 1)
            trainingLosses_.emplace_back(steps_, meanOf(std::exchange(recent_, {})));
        if (epoch.last || share * checks >= heldOutLosses_.size() + 1)
            epoch.last |= !check(heldOut);

        // The first steps compile, so the ones after them tell how long the rest will take.
        const Index timed = steps_ - first - made;
        if (timed == 0)
            secondStep = progress.elapsed();
        else if (!time && timed >= 8 && timed - made < 8)
            info("training for {} steps, which should take about {}", total,
                 formatDuration((progress.elapsed() - secondStep) / timed * (total - first)));
        if (!epoch.last && progress.elapsed() > nextSave) {
            save();
            nextSave = progress.elapsed() + std::clamp(progress.elapsed() / 10, 2.0, 60.0);
        }
        progress.setNote(
            format("loss {:.4g}", trainingLosses_.empty() ? recent_.back() : trainingLosses_.back().second));
        progress.advance(made);
    };
    const Index together = std::gcd(total, total < 100 ? 1 : 20);
    workshop_.fit(model_, trainingBatches(sample, options, &heldOut),
                  {.epochs = total / together,
                   .stepsPerEpoch = together,
                   .seconds = time.value_or(0),
                   .resume = resumed_,
                   .callbacks = {afterSteps},
                   .progress = false});
    if (worse_ > 0)
        restoreBest();
    finished_ = true;
    save();
}

bool Training::check(const HeldOut& heldOut) {
    const std::vector<double> losses = pool_.joined(heldOut.losses(model_));
    if (losses.empty())
        return true;
    heldOutLosses_.emplace_back(steps_, meanOf(losses));
    // The same tiles have the same noise at each check, so their differences are far finer than their losses.
    std::vector<double> rise(losses.size());
    if (!bestLosses_.empty())
        std::ranges::transform(losses, bestLosses_, rise.begin(), std::minus());
    worse_ = meanOf(rise) > 1.5 * std::sqrt(varianceOf(rise) / rise.size()) ? worse_ + 1 : 0;
    if (meanOf(rise) <= 0) {
        bestLosses_ = losses;
        bestStep_ = steps_;
        bestWeights_.clear();
        for (const std::string& name : model_.parameterNames())
            std::ranges::copy(model_.parameter(name), back_inserter(bestWeights_));
    }
    return worse_ < 4;
}

void Training::restoreBest() {
    for (const double* next = bestWeights_.data(); const std::string& name : model_.parameterNames()) {
        DataContainer<float> values = model_.parameter(name);
        std::copy_n(std::exchange(next, next + values.size()), values.size(), values.begin());
        model_.setParameter(name, values);
    }
    assume("by step {} the held-out loss had risen again, so the weights of step {} are used", steps_, bestStep_);
}

void Training::save() const {
    workshop_.keep("training", [&] {
        Findings state{{"model", ml::detail::encodeModel(model_.state(), true)},
                       {"finished", finished_},
                       {"recent", recent_},
                       {"best losses", bestLosses_},
                       {"best weights", bestWeights_},
                       {"best step", bestStep_},
                       {"worse", worse_},
                       {"parts", pool_.parts}};
        return state += findings();
    });
}

void Training::load(const Findings& record, const ml::LoadOptions& options) {
    const std::string bytes = record.text("model");
    std::istringstream stream(bytes);
    model_ = ml::Model<float>(ml::detail::readModel<float>(stream, bytes.size(), "the checkpoint", options));
    resumed_ = true;
    finished_ = record.flag("finished");
    steps_ = model_.steps();
    trainingLosses_ = pointsIn(record, "training losses");
    heldOutLosses_ = pointsIn(record, "held-out losses");
    recent_ = record.numbers("recent");
    bestLosses_ = record.numbers("best losses");
    bestWeights_ = record.numbers("best weights");
    bestStep_ = record.integer("best step");
    worse_ = record.integer("worse");
    // Other parts hold out other tiles, whose losses cannot be compared with these.
    if (record.integer("parts") != pool_.parts) {
        bestLosses_.clear();
        worse_ = 0;
    }
}

} // namespace elsa::detail
