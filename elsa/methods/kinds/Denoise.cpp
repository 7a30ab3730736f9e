// Noise2Inverse, with a network that is trained on the scan itself or given.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Random.h"
#include "elsa/learned/detail/Recipe.h"
#include "elsa/learned/detail/SliceDenoiser.h"
#include "elsa/learned/detail/Splits.h"
#include "elsa/methods/detail/Methods.h"
#include "elsa/methods/detail/Sample.h"
#include "elsa/methods/detail/Training.h"
#include "elsa/ml/onnx/Onnx.h"
#include "elsa/ml/training/detail/ModelFile.h"

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// The network's tensors and its libraries' code.
constexpr double networkBytes = 96 << 20;

void tellVerdict(const DenoiserNotes& notes, const Findings& findings, const std::string& name) {
    if (const auto photons = numberIn(findings, "photons"); photons && *photons < 85)
        warn("{}: about {:.0f} photons reach a pixel, and below 100 the logarithm biases the values, which neither "
             "denoising nor its estimated gain accounts for; --bin lessens that",
             name, *photons);
    const auto gain = numberIn(findings, "estimated gain");
    if (gain && *gain < 1)
        warn("{}: denoising does not help here: its estimated gain over FBP is {:.1f} dB; the scan has little "
             "noise, or the network needs more --steps",
             name, *gain);
    else if (gain)
        info("estimated gain over FBP: {:.1f} dB", *gain);
    if (notes.strength < 1)
        assume("only {:.0f}% of the network's change is applied, since more would cost more detail than noise",
               100 * notes.strength);
    if (notes.fallback.share > 0)
        assume("there is little to learn from so few and noisy voxels, so {:.0f}% of the result is a Gaussian blur "
               "of {:.1f} pixels",
               100 * notes.fallback.share, notes.fallback.width);
}

class Denoise : public SlabMethod {
public:
    Denoise(const Request& request, Staff staff)
        : request_(request), options_(request.denoise), staff_(std::move(staff)) {
        if (options_.steps && options_.time)
            fail("give either --steps or --time, not both");
        requireWithin("--steps", options_.steps.value_or(1), 1, 1e9);
        requireWithin("--time, in seconds,", options_.time.value_or(1), 1e-3, 1e9);
        if (!options_.model.empty())
            openGivenModel();
        splitting_.filter = options_.filter.value_or(splitting_.filter);
    }

    void adjust(ChainOptions& chain) const override { chain.purpose = ChainOptions::Filtered; }

    Demand demand(const SlabSource& source) const override {
        requireViewsToSplit(source.views.shape()[0], splitting_.splits, source.layout().name);
        const Index halo = neighbours(source);
        return {.sinograms = 1 + 1.0 / splitting_.splits,
                .slices = splitting_.splits + 2.0,
                .halo = halo,
                .fixed = networkBytes + 4.0 * source.volume[1] * source.volume[2] * (2 * halo + 5),
                .results = request_.wantsPictures() ? 2.0 : 1.0};
    }

    Prepared prepare(const SlabSource& source, const Findings& findings, Workshop& workshop) override {
        if (models_.empty())
            models_.push_back(defaultDenoiser(2 * neighbours(source) + 1, modelOptions(0)));
        Prepared prepared{.notes = {{"method", std::string("noise2inverse")}, {"filter", toString(splitting_.filter)}},
                          .findings = {{"filter", toString(splitting_.filter)}}};
        prepared.findings.set("device", staff_.devices.size() == 1 ? models_[0].device() : staff_.list);
        Budget budget{options_.steps, options_.time, options_.model.empty()};
        if (trains() && !budget.steps && !budget.seconds)
            budget.steps = chooseSteps(source, workshop);
        if (budget.steps)
            prepared.findings.set("steps", *budget.steps);

        Training training(models_[0], budget, loadOptions(), workshop);
        std::optional<Sample> sample;
        const Findings lessons =
            workshop.settleTogether("lessons", [&] { return learn(source, workshop, training, sample); });
        const DenoiserNotes notes = *readDenoiserNotes(lessons, "the unfinished job");
        prepared.findings += lessons;
        prepared.findings += training.findings();
        Findings all = findings;
        tellVerdict(notes, all += lessons, source.layout().name);
        // Before the model is applied, so that the training is not lost if that fails.
        if (!options_.saveModel.empty()) {
            writeDenoiserNotes(notes, models_[0].notes());
            workshop.write(options_.saveModel, ml::detail::encodeModel(models_[0].state(), false));
        }

        copyModelToWorkers();
        prepared.make = [this, notes, &source](const SlabInput& input, const Worker& worker) {
            const SplitSlab slab = splitSlab(input, source.layout(), splitting_);
            return apply(notes, slab.parts, *slab.slices, worker);
        };
        if (sample && sample->complete) {
            prepared.held = workshop.ownSlices();
            prepared.recall = [this, notes, slabs = sample->slabs, first = prepared.held.begin](Range slices,
                                                                                                const Worker& worker) {
                const Index shift = slabs->front().slices->begin - first;
                return apply(notes, slabs->front().parts, {slices.begin + shift, slices.end + shift}, worker);
            };
        }
        return prepared;
    }

private:
    bool trains() const { return options_.model.empty() || options_.steps || options_.time; }

    ml::LoadOptions loadOptions() const { return {.device = staff_.devices[0], .precision = options_.precision}; }

    ml::ModelOptions modelOptions(std::size_t worker) const {
        return {.device = staff_.devices[worker], .seed = options_.seed, .precision = options_.precision};
    }

    Index neighbours(const SlabSource& source) const {
        return models_.empty() ? defaultSampling(source.volume[0]).neighbours : models_[0].inputShapes()[0][1] / 2;
    }

    void openGivenModel() {
        const std::string name = options_.model;
        const ml::Model<float>& model = models_.emplace_back(ml::openModel(options_.model, loadOptions()));
        const std::vector<Shape> inputs = model.inputShapes();
        if (inputs.size() != 1 || inputs[0].size() != 4 || inputs[0][1] % 2 == 0)
            fail<FileError>("{}: takes {}, expected a denoiser, which takes an odd number of adjacent slices", name,
                            toString(inputs[0]));
        given_ = readDenoiserNotes(model.notes(), name);
        if (given_)
            splitting_ = given_->splitting;
        else
            warn("{}: was not trained by elsa denoise, so it is given this scan with mean 0 and deviation 1", name);
    }

    Index chooseSteps(const SlabSource& source, Workshop& workshop) const {
        const Index voxels = elementCount(source.shape());
        if (defaultSteps(voxels, 0) == defaultSteps(voxels))
            return defaultSteps(voxels);
        const auto choose = [&] {
            const Index z = source.slices.begin + source.slices.size() / 2;
            const SplitSlab middle = splitSlab(workshop.read({z, z + 1}), source.layout(), splitting_);
            return Findings{{"steps", defaultSteps(voxels, signalShare(middle.parts, middle.slices->begin))}};
        };
        return workshop.settle("steps", choose).integer("steps");
    }

    Noise2InverseOptions samplingFor(const SlabSource& source, const Pool& pool, const DenoiserNotes& notes) const {
        Noise2InverseOptions sampling{.neighbours = neighbours(source),
                                      .seed =
                                          pool.part == 0 ? options_.seed : Random(options_.seed).fork(pool.part).bits(),
                                      .normalization = notes.normalization,
                                      .symmetric = notes.symmetric};
        // The recipe's batch is divided among the workers, as long as each is left enough to keep it busy.
        sampling.batchSize = std::ssize(staff_.devices) * std::max<Index>(ceilDiv(sampling.batchSize, staff_.all), 4);
        return sampling;
    }

    /// Those of the given model, for this scan. Without one they are blank.
    DenoiserNotes startingNotes(const SlabSource& source) const {
        DenoiserNotes notes = given_.value_or(DenoiserNotes());
        if (given_) {
            notes.normalization = given_->normalizationFor(source.units(), source.voxelSize, options_.model);
            if (splitting_.filter != given_->splitting.filter)
                warn("{}: was trained with the filter {}, and now gets {}", options_.model.string(),
                     toString(given_->splitting.filter), toString(splitting_.filter));
        }
        notes.splitting = splitting_;
        notes.units = source.units();
        notes.voxelSize = source.voxelSize;
        return notes;
    }

    /// Trains the network, and gives its notes with the estimate of its gain. It leaves the sample, if it takes one.
    Findings learn(const SlabSource& source, Workshop& workshop, Training& training, std::optional<Sample>& sample) {
        const Pool pool = workshop.pool();
        const Index voxels = elementCount(source.shape());
        DenoiserNotes notes = startingNotes(source);
        Findings lessons;
        if (!trains() && !given_) {
            // From a slice that depends neither on the slice range nor on the budget.
            const Index middle = source.volume[0] / 2;
            notes.normalization =
                normalizationOf({splitSlab(workshop.read({middle, middle + 1}), source.layout(), splitting_)});
        }
        if (trains() || !request_.output.report.empty())
            sample =
                takeSample(workshop, source.layout(), splitting_, neighbours(source), trains() ? "trained" : "judged");
        if (trains() && !given_) {
            // A later run keeps it, though other parts take other samples.
            const Findings found = workshop.settleTogether("normalization", [&] {
                const Normalization own = normalizationOf(*sample->slabs, pool);
                return Findings{{"mean", own.mean}, {"spread", own.spread}};
            });
            notes.normalization = {found.number("mean"), found.number("spread")};
        }
        if (trains()) {
            training.run(sample->slabs, samplingFor(source, pool, notes), voxels);
            // Against what a network learns by chance from few voxels.
            notes.symmetric = passesOf(training.steps(), voxels) >= manyPasses;
            const SplitSlab& slab = sample->slabs->front();
            const Fallback own = options_.model.empty()
                                     ? chooseFallback(slab.parts, slab.slices->begin + slab.slices->size() / 2, voxels)
                                     : Fallback();
            const std::vector<double> all = pool.joined({own.share, own.width});
            notes.fallback = {all[0], all[1]};
        }
        if (sample) {
            const Index most = notes.symmetric ? 1 << 18 : 1 << 22;
            const Assessment found = assess(
                models_[0], *sample->slabs, samplingFor(source, pool, notes), freshNoiseLike(*sample, workshop),
                trains() ? std::clamp<Index>(150 * training.steps(), 1 << 16, most) : std::min<Index>(1 << 19, most),
                trains() ? std::nullopt : std::optional(notes.strength), pool);
            notes.strength = found.strength;
            if (!std::isfinite(found.strength + found.gain))
                fail<NumericError>("{}: the result is not finite, so nothing is written; check the scale of its values",
                                   source.layout().name);
            lessons.set("estimated gain", found.gain);
        }
        writeDenoiserNotes(notes, lessons);
        return lessons;
    }

    FreshNoise freshNoiseLike(const Sample& sample, Workshop& workshop) const {
        const Index z = workshop.ownSlices().begin + workshop.ownSlices().size() / 2;
        const Projector projector = workshop.read({z, z + 1}).projector;
        return {fbp(projector, freshNoise(projector.range().shape(), sample.noise.variances), {splitting_.filter}),
                std::sqrt(2 / std::max(workshop.pool().joined({sample.noise.freedom})[0], 1.0))};
    }

    void copyModelToWorkers() {
        for (std::size_t worker = 1; worker < staff_.devices.size(); ++worker) {
            auto state =
                std::make_unique<ml::detail::ModelState<float>>(models_[0].state().graph(), modelOptions(worker));
            state->network.assign(models_[0].state().network);
            models_.emplace_back(std::move(state));
        }
    }

    SlabResult apply(const DenoiserNotes& notes, const Array& parts, Range slices, const Worker& worker) {
        const Shape shape{slices.size(), parts.shape(2), parts.shape(3)};
        SlabResult result{Array(shape), request_.wantsPictures() ? Array(shape) : Array()};
        for (Index i = 0; i < slices.size(); ++i, worker.tick(1)) {
            result.volume.slice(i).assign(denoisedSlice(models_[worker.index], notes, parts, slices.begin + i));
            if (!result.before.empty())
                result.before.slice(i).assign(meanOfSplits(parts, slices.begin + i));
        }
        return result;
    }

    const Request& request_;
    const DenoiseOptions& options_;
    Staff staff_;
    /// By worker.
    std::vector<ml::Model<float>> models_;
    std::optional<DenoiserNotes> given_;
    SplitOptions splitting_;
};

} // namespace

std::unique_ptr<SlabMethod> openDenoiser(const Request& request, const Staff& staff) {
    return opened<Denoise>(request, staff);
}

} // namespace elsa::detail
