#include "elsa/pipeline/detail/Training.h"

#include "elsa/core/Progress.h"
#include "elsa/core/detail/Assumptions.h"
#include "elsa/learned/detail/Recipe.h"
#include "elsa/ml/training/detail/ModelFile.h"
#include "elsa/preprocess/detail/Statistics.h"

#include <sstream>
#include <utility>

namespace elsa::detail {
namespace {

constexpr const char* recordName = "work-training";

std::vector<double> flattened(const Points& points) {
    std::vector<double> values;
    for (const auto& [x, y] : points)
        values.insert(values.end(), {x, y});
    return values;
}

Points paired(const std::vector<double>& values) {
    Points points;
    for (std::size_t i = 0; i + 1 < values.size(); i += 2)
        points.emplace_back(values[i], values[i + 1]);
    return points;
}

} // namespace

Training::Training(ml::Model<float>& model, const Request& request, const Journal* journal, const Workforce& workforce)
    : model_(model), request_(request), journal_(journal), workforce_(workforce) {
    if (const auto record = journal != nullptr ? journal->get(recordName) : std::nullopt)
        load(decodeRecord(*record));
}

void Training::run(const SharedSlabs& sample, const Noise2InverseOptions& options, Index voxels) {
    const std::optional<double> time = request_.time;
    const Index total = time ? Index{1} << 30 : *request_.steps;
    const double expected = time ? *time * usualStepsPerSecond : total;
    if (resumed_)
        info("resuming training at step {}", steps_);
    else
        model_.compile(ml::MeanSquaredError(), defaultOptimizer(expected, voxels, request_.model.empty()));
    if (time)
        info("training for {}", formatDuration(*time));

    // The checks together take a few percent of the time, or more where a few steps can overfit.
    const auto checks = static_cast<Index>(std::clamp(
        std::max(expected / 150, std::min(passesOf(expected, voxels) / manyPasses, expected / 40)), 1.0, 40.0));
    const HeldOut heldOut(sample, options,
                          static_cast<Index>(std::min(200 * expected / checks, 1e6)) / workforce_.ranks().size());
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
        if (epoch.last || share * std::min(100.0, expected / 20) >= curve_.training.size() + 1)
            curve_.training.emplace_back(steps_, meanOf(std::exchange(recent_, {})));
        if (epoch.last || share * checks >= curve_.heldOut.size() + 1)
            epoch.last |= !check(heldOut);

        // The first steps compile, so the ones after them tell how long the rest will take.
        const Index timed = steps_ - first - made;
        if (timed == 0)
            secondStep = progress.elapsed();
        else if (!time && timed >= 8 && timed - made < 8)
            info("training for {} steps, which should take about {}", total,
                 formatDuration((progress.elapsed() - secondStep) / timed * (total - first)));
        if (journal_ != nullptr && !epoch.last && progress.elapsed() > nextSave) {
            save();
            nextSave = progress.elapsed() + std::clamp(progress.elapsed() / 10, 2.0, 60.0);
        }
        progress.setNote(
            format("loss {:.4g}", curve_.training.empty() ? recent_.back() : curve_.training.back().second));
        progress.advance(made);
    };
    const Index together = std::gcd(total, total < 100 ? 1 : 20);
    model_.fit(trainingBatches(sample, options, &heldOut),
               {.epochs = total / together,
                .stepsPerEpoch = together,
                .seconds = time.value_or(0),
                .resume = resumed_,
                .callbacks = {afterSteps},
                .progress = false,
                .devices = workforce_.workers() > 1 ? workforce_.devices() : "",
                .communicator = workforce_.ranks()});
    if (worse_ > 0)
        restoreBest();
    finished_ = true;
    if (journal_ != nullptr)
        save();
}

bool Training::check(const HeldOut& heldOut) {
    const std::vector<double> losses = workforce_.joined(heldOut.losses(model_));
    if (losses.empty())
        return true;
    curve_.heldOut.emplace_back(steps_, meanOf(losses));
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
    if (!workforce_.leads())
        return;
    journal_->put(recordName, encodeRecord({{"model", ml::detail::encodeModel(model_.state(), true)},
                                            {"finished", finished_},
                                            {"training", flattened(curve_.training)},
                                            {"held out", flattened(curve_.heldOut)},
                                            {"recent", recent_},
                                            {"best losses", bestLosses_},
                                            {"best weights", bestWeights_},
                                            {"best step", bestStep_},
                                            {"worse", worse_},
                                            {"ranks", Index{workforce_.ranks().size()}}}));
}

void Training::load(const ml::Config& record) {
    const std::string bytes = record.text("model");
    std::istringstream stream(bytes);
    model_ = ml::Model<float>(ml::detail::readModel<float>(
        stream, bytes.size(), "the checkpoint", {.device = request_.device, .precision = request_.precision}));
    resumed_ = true;
    finished_ = record.flag("finished");
    steps_ = model_.steps();
    curve_ = {paired(record.numbers("training")), paired(record.numbers("held out"))};
    recent_ = record.numbers("recent");
    bestLosses_ = record.numbers("best losses");
    bestWeights_ = record.numbers("best weights");
    bestStep_ = record.integer("best step");
    worse_ = record.integer("worse");
    // Other ranks hold out other tiles, whose losses cannot be compared with these.
    if (record.integer("ranks") != workforce_.ranks().size()) {
        bestLosses_.clear();
        worse_ = 0;
    }
}

} // namespace elsa::detail
