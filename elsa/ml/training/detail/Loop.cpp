#include "elsa/ml/training/detail/Loop.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/Progress.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/ml/training/detail/Batches.h"

#include <numeric>

namespace elsa::ml {

std::vector<double> History::operator[](const std::string& name) const {
    std::vector<double> values;
    for (const Logs& logs : epochs) {
        if (!logs.contains(name))
            detail::fail("History: '{}' was not logged", name);
        values.push_back(logs.at(name));
    }
    return values;
}

namespace detail {
namespace {

/// Means over samples, from the means of batches.
class Tally {
public:
    void add(const Logs& logs, Index samples) {
        for (const auto& [name, value] : logs)
            sums_[name] += value * samples;
        samples_ += samples;
    }

    Logs means() const {
        Logs logs = sums_;
        for (auto& [name, value] : logs)
            value /= samples_;
        return logs;
    }

private:
    Logs sums_;
    double samples_ = 0;
};

template <class T>
Logs measure(const ModelState<T>& model, const Arrays<T>& outputs, const Arrays<T>& targets) {
    Logs logs;
    const Graph& graph = model.graph();
    for (std::size_t i = 0; i < outputs.size(); ++i)
        for (const Metric& metric : model.training->metrics) {
            auto output = outputs[i].reshaped(outputs[i].descriptor());
            if (const LossRule& rule = model.network.settings().losses[i];
                metric.name() == "accuracy" && rule.kind == LossRule::Binary && rule.fromLogits)
                std::ranges::transform(output, output.begin(), sigmoid<T>);
            const std::string owner = outputs.size() > 1 ? graph.nodes[graph.outputs[i]].name + "_" : "";
            logs[owner + metric.name()] = metric(output, targets[i]);
        }
    return logs;
}

/// The loss of a checked batch, and its metrics if asked. With a learning rate, it is a training step.
template <class T>
Logs runBatch(ModelState<T>& model, const Batch<T>& batch, std::optional<double> learningRate, bool withMetrics) {
    Training& training = *model.training;
    auto [key, exchange] = lossCall(batch);
    key.training = key.backward = learningRate.has_value();
    Arrays<T> outputs;
    if (withMetrics && !training.metrics.empty())
        outputs = arraysIn<T>(model.results, model.outputShapes(key.inputs));
    exchange.outputs = pointersOf<T*>(outputs);

    const StepState state = model.network.run(key, exchange, model.stepState(learningRate.value_or(0)), key.backward);
    if (key.backward && !state.finite())
        fail<NumericError>("training stopped at step {}: the {} is not finite; check the data for NaN, or lower the "
                           "learning rate",
                           training.step + 1, std::isfinite(state.loss) ? "gradient" : "loss");
    training.step += key.backward ? 1 : 0;
    Logs logs = measure(model, outputs, batch.targets);
    logs["loss"] = state.loss;
    return logs;
}

void report(const Epoch& epoch, Index epochs) {
    std::string line = format("epoch {}/{}:", epoch.number, epochs);
    for (const auto& [name, value] : epoch.logs)
        line += format(" {} {:.4g},", name, value);
    line.pop_back();
    log(LogLevel::Info, line);
}

/// `next` makes the batch for a step of the epoch.
template <class T>
History train(Model<T>& model, Index stepsPerEpoch, const BatchSource<T>& next, const FitOptions<T>& options) {
    ModelState<T>& state = model.state();
    const Index total = elementCount({requireCount("fit: the number of epochs", options.epochs, 0), stepsPerEpoch});
    requireWithin("fit: the time limit", options.seconds, 0, 1e12);
    const bool validates = !options.validation.inputs.empty() || !options.validation.targets.empty();
    if (validates) {
        requireCount("the batch size", options.batchSize);
        requireBatch(state, options.validation);
    }
    auto callbacks = options.callbacks;
    if (std::ranges::count_if(callbacks, std::logical_not()) > 0)
        fail("fit: a callback is empty");

    Training& training = *state.training;
    if (!options.resume) {
        training.fitStep = 0;
        training.fitSeconds = 0;
    }
    const double secondsBefore = training.fitSeconds;
    // How far the fit has come, by steps or by time.
    const auto share = [&] {
        return std::max(static_cast<double>(training.fitStep) / static_cast<double>(total),
                        options.seconds > 0 ? training.fitSeconds / options.seconds : 0);
    };
    const bool endless = options.seconds > 0 && total >= maxSize;
    Progress progress("training", endless ? 0 : total - training.fitStep, "steps");
    progress.setTimeLimit(options.seconds - secondsBefore);

    History history;
    for (bool last = total == 0 || share() >= 1; !last;) {
        Tally tally;
        double rate = 0;
        do {
            const Batch<T> batch = next(training.fitStep % stepsPerEpoch);
            const Index samples = requireBatch(state, batch);
            rate = training.optimizer.learningRate() * training.optimizer.schedule().factor(training.step, share());
            tally.add(runBatch(state, batch, rate, true), samples);
            ++training.fitStep;
            training.fitSeconds = secondsBefore + progress.elapsed();
            progress.setNote(format("loss {:.4g}", tally.means()["loss"]));
            options.progress ? progress.advance() : throwIfInterrupted();
        } while (training.fitStep % stepsPerEpoch != 0 && share() < 1);

        Epoch epoch{ceilDiv(training.fitStep, stepsPerEpoch), tally.means(), share() >= 1};
        epoch.logs["learning_rate"] = rate;
        if (validates)
            for (const auto& [name, value] : Loop<T>::evaluate(state, options.validation, options.batchSize))
                epoch.logs["val_" + name] = value;
        for (auto& callback : callbacks)
            callback(model, epoch);
        if (options.progress && options.epochs > 1)
            report(epoch, options.epochs);
        history.epochs.push_back(epoch.logs);
        last = epoch.last || share() >= 1;
    }
    return history;
}

} // namespace

template <class T>
History Loop<T>::fit(Model<T>& model, const Batch<T>& data, FitOptions<T> options) {
    ModelState<T>& state = model.state();
    const Training& training = state.compiled("fit");
    Index samples = requireBatch(state, data);
    const Index batchSize = requireCount("the batch size", options.batchSize);
    if (options.stepsPerEpoch != 0)
        fail("fit: stepsPerEpoch is for a batch source; with arrays an epoch is one pass over them");
    if (requireWithin("fit: the validation split", options.validationSplit, 0, 1) > 0) {
        const Index held = std::max<Index>(std::llround(options.validationSplit * samples), 1);
        if (held >= samples || !options.validation.inputs.empty())
            fail("fit: a validation split needs samples left to train on, and no other validation data");
        options.validation = samplesOf(data, {samples - held, samples});
        samples -= held;
    }

    std::vector<Index> order(samples);
    std::optional<Index> shuffledAt;
    const auto next = [&](Index step) {
        const Range range{step * batchSize, std::min((step + 1) * batchSize, samples)};
        if (!options.shuffle)
            return samplesOf(data, range);
        // Keyed by the epoch's first step, so that a resumed epoch has the same order.
        if (const Index first = training.step - step; shuffledAt != first) {
            shuffledAt = first;
            Random random = Random(state.seed).fork(first).fork(-1);
            std::iota(order.begin(), order.end(), 0);
            for (Index i = samples - 1; i > 0; --i)
                std::swap(order[i], order[random.below(i + 1)]);
        }
        return gather(data, std::span(order).subspan(range.begin, range.size()),
                      options.staging ? *options.staging : state.staging);
    };
    return train<T>(model, ceilDiv(samples, batchSize), next, options);
}

template <class T>
History Loop<T>::fit(Model<T>& model, const BatchSource<T>& source, const FitOptions<T>& options) {
    ModelState<T>& state = model.state();
    const Training& training = state.compiled("fit");
    if (!source || !options.weights.empty() || options.validationSplit != 0)
        fail("fit: expected a batch source, which brings its own weights and cannot be split for validation");
    const auto next = [&](Index /*step*/) { return source(training.step); };
    return train<T>(model, requireCount("fit: stepsPerEpoch", options.stepsPerEpoch), next, options);
}

template <class T>
double Loop<T>::trainOnBatch(ModelState<T>& model, const Batch<T>& batch) {
    const Training& training = model.compiled("trainOnBatch");
    const Schedule& schedule = training.optimizer.schedule();
    if (schedule.spansFit())
        fail("trainOnBatch: the schedule has no length; give it a number of steps, or train with fit");
    requireBatch(model, batch);
    return runBatch(model, batch, training.optimizer.learningRate() * schedule.factor(training.step), false)["loss"];
}

template <class T>
Logs Loop<T>::evaluate(ModelState<T>& model, const Batch<T>& data, Index batchSize) {
    model.compiled("evaluate");
    const Index samples = requireBatch(model, data);
    requireCount("the batch size", batchSize);
    Tally tally;
    for (Index first = 0; first < samples; first += batchSize) {
        throwIfInterrupted();
        const Range range{first, std::min(first + batchSize, samples)};
        tally.add(runBatch(model, samplesOf(data, range), std::nullopt, true), range.size());
    }
    return tally.means();
}

template struct Loop<float>;
template struct Loop<double>;

} // namespace detail
} // namespace elsa::ml
