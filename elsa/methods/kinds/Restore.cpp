// The main job. A cautious draft goes through a network that has learned, from simulated scans of this object in this
// scanner, what such a draft lacks. Where something simpler does better, that is written instead.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/learned/detail/Recipe.h"
#include "elsa/methods/detail/Choice.h"
#include "elsa/methods/detail/Denoisers.h"
#include "elsa/methods/detail/Inheritance.h"
#include "elsa/ml/training/detail/JsonText.h"
#include "elsa/ml/training/detail/ModelFile.h"
#include "elsa/restoration/detail/RestorerNotes.h"

#include <sstream>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

class Restore : public SlabMethod {
public:
    Restore(const Request& request, Staff staff, std::optional<ml::Model<float>> model)
        : request_(request), options_(request.denoise), staff_(std::move(staff)) {
        if (model)
            given_ = readRestorerNotes(networks_.emplace_back(std::move(*model)), options_.model);
    }

    void adjust(ChainOptions& chain) const override {
        chain.purpose = ChainOptions::Filtered;
        chain.modelsScanner = true;
    }

    Demand demand(const SlabSource& source) const override {
        if (source.views.shape()[0] < 8)
            fail("{}: has {} views, too few to tell its noise; denoising needs at least 8", source.layout().name,
                 source.views.shape()[0]);
        const Grid grid = gridFor(source);
        const Timetable plan = schedule(source);
        const bool solves = grid.solvable && (plan.iterations > 0 || (trains() && plan.firstIterations > 0));
        const double wider = std::pow(static_cast<double>(grid.size) / static_cast<double>(source.volume[1]), 2);
        // A slab of the sample is held with its draft, its first object and an example, while the next is drafted.
        const Index times = fuses() ? fusionReach : 0;
        return {.sinograms = (solves ? 5.5 : 3) + 2.0 * times,
                .slices = wider * ((solves || trains() ? 14 : 11) + (times > 0 ? 2.0 * times + 4 : 0)),
                .halo = restorerHalo,
                .fixed = networkBytes + 4.0 * grid.size * grid.size * (restorerChannels + 3),
                .results = request_.wantsPictures() ? 2.0 : 1.0,
                .times = times};
    }

    Prepared prepare(const SlabSource& source, const Findings& findings, Workshop& workshop) override {
        const Timetable plan = schedule(source);
        const Filter filter = options_.filter.value_or(given_ ? given_->filter : Filter::Ramp);
        if (given_ && filter != given_->filter)
            warn("{}: was trained with the filter {}, and now gets {}", options_.model.string(),
                 toString(given_->filter), toString(filter));
        if (!given_)
            networks_.push_back(
                freshNetwork(restorerChannels, plan.width,
                             {.device = staff_.devices[0], .seed = options_.seed, .precision = options_.precision}));
        Restoration& way = way_.emplace(source, gridFor(source), findings, workshop, filter, plan.iterations,
                                        given_ ? given_->fused : fuses());
        debug("{} iterations in each draft, and {} for the first object", plan.iterations, plan.firstIterations);
        const Shape batch = exampleBatchShape(patchesOfDevice(staff_), way.simulator().size);
        tryDevices({trains() ? batch : Shape(), way.draftShapes(), true}, networks_[0], options_, staff_, workshop);

        Prepared prepared{.notes = {{"method", std::string("restoration")}, {"filter", toString(filter)}},
                          .findings = {{"filter", toString(filter)}, {"device", deviceOf(networks_[0], staff_)}},
                          .resident = source.layout().trajectory.empty()};
        if (trains() && !options_.time)
            prepared.findings.set("steps", plan.steps);
        const auto arc = coverageOf(source.layout().angles, pi).arc;
        const Findings likeness = likenessOf(
            way, {std::lround(4 * std::log(source.views.shape()[0])), source.volume[1], plan.width, plan.iterations,
                  arc ? std::lround(10 * arc->start) + 100 * std::lround(10 * arc->length) : -1, fuses()});
        const std::optional<Findings> inherited = inherit(likeness, workshop);
        if (trains() && !inherited)
            prepared.findings += train(source, plan, workshop);
        // Before the network is applied, so that the training is not lost if that fails.
        if (!options_.saveModel.empty() || (options_.model.network != nullptr && trains()))
            save(plan.iterations, source.voxelSize, workshop);

        const Findings judged = settleChoice(way, source.layout(), workshop,
                                             passOf(networks_[0], trains() && plan.steps >= 150), inherited);
        if (Findings* legacy = workshop.legacy(); legacy != nullptr && !inherited && !given_) {
            *legacy = {{"model", ml::detail::encodeModel(networks_[0].state(), false)},
                       {"scan", source.layout().name},
                       {"taught", plan.steps >= 150}};
            (*legacy += likeness) += judged;
        }
        prepared.findings += judged;
        copyToWorkers(networks_, options_, staff_);
        prepared.make = making(
            way, verdictIn(judged), request_, [this, &way](const SlabInput& input, Range own, const Worker& worker) {
                return way.cropped(way.simulator().result(networks_[worker.index], way.placedDraft(input), way.scale(),
                                                          own, worker.tick),
                                   {0, own.size()}, input);
            });
        return prepared;
    }

private:
    bool trains() const { return !given_ || options_.steps || options_.time; }

    /// A network that outlasts the job must give the same in a region as in the whole.
    Grid gridFor(const SlabSource& source) const { return Grid(source, !given_ && options_.saveModel.empty()); }
    bool fuses() const { return options_.scan.timeSeries && (!given_ || given_->fused); }

    NetworkPass passOf(ml::Model<float>& network, bool taught) const {
        return {[&, this](const Projector&, const Array&, const Draft& draft) {
                    return way_->simulator().result(network, draft, way_->scale(), {0, draft.estimate.shape(0)});
                },
                taught};
    }

    /// Takes over the network of an earlier scan if that suits this one, and then gives the verdict on it.
    std::optional<Findings> inherit(const Findings& likeness, Workshop& workshop) {
        const Findings* legacy = workshop.legacy();
        if (legacy == nullptr || given_)
            return {};
        const auto modelIn = [&](const Findings& record) {
            const std::string bytes = record.text("model");
            std::istringstream stream(bytes);
            return ml::Model<float>(
                ml::detail::readModel<float>(stream, bytes.size(), "the last model", loadingFor(options_, staff_)));
        };
        const Findings taken = workshop.settle("inheritance", [&]() -> Findings {
            if (!legacy->contains("model") || !areAlike(likeness, *legacy))
                return {{"suits", false}};
            ml::Model<float> network = modelIn(*legacy);
            const Findings judged = way_->judged(passOf(network, legacy->flag("taught")));
            if (!doesAsWell(judged, *legacy))
                return {{"suits", false}};
            assume("the network of {} suits this scan too, so it is not trained again", legacy->text("scan"));
            return {{"model", legacy->text("model")}, {"verdict", ml::detail::toCbor(judged)}};
        });
        if (!taken.contains("model"))
            return {};
        networks_[0] = modelIn(taken);
        return ml::detail::fromCbor(taken.text("verdict"));
    }

    Timetable schedule(const SlabSource& source) const {
        const Grid grid = gridFor(source);
        const Index side = grid.place ? grid.size : source.volume[1];
        const auto steps = options_.time ? std::optional(static_cast<Index>(*options_.time * usualStepsPerSecond) + 1)
                                         : options_.steps;
        Timetable plan =
            timetableFor(options_.effort,
                         {source.slices.size(), grid.size, source.views.shape()[0], grid.solvable, grid.gridded,
                          static_cast<double>(elementCount(source.shape())) /
                              static_cast<double>(source.slices.size() * side * side)},
                         steps);
        plan.iterations = given_ ? given_->iterations : plan.iterations;
        return plan;
    }

    Findings train(const SlabSource& source, const Timetable& plan, Workshop& workshop) {
        const ExampleSampling sampling{way_->scale(), batchSizeFor(staff_), !coverageOf(source.layout().angles, pi).arc,
                                       Random(seedFor(options_, workshop.pool()))};
        const Rounds rounds{way_->simulator(), way_->drafter(), sampling, plan.rounds,
                            plan.steps,        options_.time,   !given_,  loadingFor(options_, staff_)};
        return rounds.train(networks_[0], workshop, [&] { return way_->takeSample(workshop, plan); });
    }

    void save(Index iterations, double voxel, Workshop& workshop) {
        const DraftScale& scale = way_->scale();
        writeRestorerNotes({way_->filter(),
                            iterations,
                            {scale.mean * voxel, scale.spread * voxel, scale.rest * voxel},
                            way_->error() * voxel,
                            voxel,
                            way_->simulator().fusion.has_value()},
                           networks_[0].notes());
        if (trains())
            options_.model.keep(networks_[0]);
        if (!options_.saveModel.empty())
            workshop.write(options_.saveModel, ml::detail::encodeModel(networks_[0].state(), false));
    }

    const Request& request_;
    const DenoiseOptions& options_;
    Staff staff_;
    /// By worker.
    std::vector<ml::Model<float>> networks_;
    std::optional<RestorerNotes> given_;
    /// From `prepare` on.
    std::optional<Restoration> way_;
};

} // namespace

std::unique_ptr<SlabMethod> restoring(const Request& request, const Staff& staff,
                                      std::optional<ml::Model<float>> model) {
    return std::make_unique<Restore>(request, staff, std::move(model));
}

} // namespace elsa::detail
