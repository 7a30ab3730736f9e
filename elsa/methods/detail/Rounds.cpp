#include "elsa/methods/detail/Rounds.h"

#include "elsa/core/Progress.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/ml/training/detail/ModelFile.h"

#include <numeric>
#include <sstream>
#include <utility>

namespace elsa::detail {
namespace {

/// How far training has come.
struct Stand {
    Index round = 0;
    /// In the rounds before it.
    Index steps = 0;
    Points losses = {};
    /// The network as the round found it, and its checkpoint within the round, if there is one.
    std::string start = {}, within = {};

    Findings findings() const { return {{"trained steps", steps}, {"training losses", flattened(losses)}}; }

    void keep(Workshop& workshop) const {
        workshop.keep("training", [&] {
            Findings state{{"round", round}, {"start", start}, {"within", within}};
            return state += findings();
        });
    }
};

Stand standOf(const Findings& kept) {
    return {kept.integer("round"), kept.integer("trained steps"), pointsIn(kept, "training losses"), kept.text("start"),
            kept.text("within")};
}

/// So many that a round does not come past a voxel's noise often enough to learn it.
std::vector<Example> examplesFor(const Rounds& rounds, Index round, Index parts, ml::Model<float>& network,
                                 const std::vector<Rounds::Slab>& sample) {
    Index voxels = 0;
    for (const Rounds::Slab& slab : sample)
        voxels += slab.firstObject.size();
    const double seen = 1024.0 * static_cast<double>(rounds.sampling.batchSize * rounds.steps) /
                        static_cast<double>(rounds.count * voxels);
    const Index each =
        std::clamp<Index>(std::lround(seen / 8), 1, std::clamp<Index>((1 << 22) / parts / voxels, 1, 24));
    // A part of the first object keeps the rounds from drifting away from its texture. With a missing wedge it would
    // keep the shadows.
    const float anchor = rounds.sampling.isotropic ? 0.2F : 0;
    std::vector<Example> examples;
    Index count = round * each * std::ssize(sample);
    for (const Rounds::Slab& slab : sample) {
        DataContainer<float> object = slab.firstObject * (round > 0 ? anchor : 1);
        if (round > 0)
            object += rounds.simulator.result(network, slab.draft, rounds.sampling.scale, {0, object.shape(0)}) *
                      (1 - anchor);
        for (Index i = 0; i < each; ++i, ++count)
            examples.push_back(rounds.simulator.example(rounds.simulator.likeness(object, count), rounds.drafter,
                                                        rounds.sampling.random.fork(~count)));
    }
    return examples;
}

} // namespace

Findings Rounds::train(ml::Model<float>& network, Workshop& workshop,
                       const std::function<std::vector<Slab>()>& takeSample) const {
    const auto load = [&](const std::string& bytes) {
        std::istringstream stream(bytes);
        network = ml::Model<float>(ml::detail::readModel<float>(stream, bytes.size(), "the checkpoint", loading));
    };
    const std::optional<Findings> kept = workshop.kept("training");
    Stand stand = kept ? standOf(*kept) : Stand{.start = ml::detail::encodeModel(network.state(), false)};
    if (kept)
        load(stand.start);
    if (stand.round == count)
        return stand.findings();
    const std::vector<Slab> sample = takeSample();
    info("training for {}, in {} {} of simulated scans", seconds ? formatDuration(*seconds) : format("{} steps", steps),
         count, count > 1 ? "rounds" : "round");

    Progress progress("training", seconds ? 0 : steps - stand.steps, "steps");
    progress.setTimeLimit(seconds.value_or(0) * static_cast<double>(count - stand.round) / static_cast<double>(count));
    double nextSave = 2;
    bool told = seconds.has_value();
    for (const Index first = stand.round; stand.round < count;) {
        const std::vector<Example> examples = examplesFor(*this, stand.round, workshop.pool().parts, network, sample);
        const bool resumes = !stand.within.empty();
        // Muon's steps have a fixed size, so a trained network takes smaller ones.
        const double rate =
            0.02 * std::min(std::cbrt(500.0 * count / steps), 1.0) * (fresh && stand.round == 0 ? 1 : 0.5);
        if (resumes)
            load(stand.within);
        else
            network.compile(ml::Huber({.delta = 0.2}), ml::Muon({.learningRate = rate,
                                                                 .adamShare = 0.5,
                                                                 .weightDecay = 0.05,
                                                                 .schedule = ml::Schedule::oneCycle(0, 0.1)}));
        if (kept && stand.round == first)
            info("resuming training at step {}", stand.steps + network.steps());

        Index shown = network.steps();
        const double rescanning = progress.elapsed();
        // The first steps compile, so the ones after them tell how long the rest will take.
        std::optional<std::pair<Index, double>> timedFrom;
        const auto afterSteps = [&](ml::Model<float>& model, ml::Epoch& epoch) {
            const Index step = stand.steps + model.steps();
            if (stand.losses.empty() || step >= stand.losses.back().first + steps / 200.0)
                stand.losses.emplace_back(step, epoch.logs.at("loss"));
            if (!timedFrom) {
                timedFrom = {step, progress.elapsed()};
            } else if (step >= timedFrom->first + 8 && !std::exchange(told, true)) {
                const double each =
                    (progress.elapsed() - timedFrom->second) / static_cast<double>(step - timedFrom->first);
                info("training should take about {}",
                     formatDuration(each * (steps - stand.steps) + rescanning * (count - stand.round)));
            }
            if (!epoch.last && progress.elapsed() > nextSave) {
                stand.within = ml::detail::encodeModel(model.state(), true);
                stand.keep(workshop);
                nextSave = progress.elapsed() + std::clamp(progress.elapsed() / 10, 2.0, 60.0);
            }
            progress.advance(model.steps() - std::exchange(shown, model.steps()));
        };
        // All rounds but the last have whole twenties of steps.
        const Index usual = steps / count / 20 * 20;
        const Index total = seconds ? Index{1} << 30 : stand.round + 1 < count ? usual : steps - stand.steps;
        const Index together = std::gcd(total, total < 100 ? 1 : 20);
        ExampleSampling own = sampling;
        own.random = sampling.random.fork(stand.round);
        workshop.fit(network, exampleBatches(examples, own),
                     {.epochs = total / together,
                      .stepsPerEpoch = together,
                      .seconds = seconds.value_or(0) / static_cast<double>(count),
                      .resume = resumes,
                      .callbacks = {afterSteps},
                      .progress = false});
        stand = {stand.round + 1, stand.steps + network.steps(), std::move(stand.losses),
                 ml::detail::encodeModel(network.state(), false)};
        stand.keep(workshop);
    }
    return stand.findings();
}

} // namespace elsa::detail
