// A given network that maps adjacent slices of an FBP to the middle one, or a volume to a volume. Noise2Inverse trains
// it further.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/learned/detail/Recipe.h"
#include "elsa/learned/detail/SliceDenoiser.h"
#include "elsa/learned/detail/SolidDenoiser.h"
#include "elsa/learned/detail/Splits.h"
#include "elsa/methods/detail/Choice.h"
#include "elsa/methods/detail/Denoisers.h"
#include "elsa/methods/detail/Sample.h"
#include "elsa/methods/detail/Training.h"
#include "elsa/ml/training/detail/ModelFile.h"

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

void tellMixture(const DenoiserNotes& notes) {
    if (notes.strength < 1)
        assume("only {:.0f}% of the network's change is applied, since more would cost more detail than noise",
               100 * notes.strength);
    if (notes.fallback.share > 0)
        assume("there is little to learn from so few and noisy voxels, so {:.0f}% of the result is a Gaussian blur "
               "of {:.1f} pixels",
               100 * notes.fallback.share, notes.fallback.width);
}

class GivenDenoiser : public SlabMethod {
public:
    GivenDenoiser(const Request& request, Staff staff, ml::Model<float> model)
        : request_(request), options_(request.denoise), staff_(std::move(staff)) {
        adopt(std::move(model));
        splitting_.filter = options_.filter.value_or(splitting_.filter);
    }

    void adjust(ChainOptions& chain) const override {
        chain.purpose = ChainOptions::Filtered;
        chain.modelsScanner = true;
    }

    Demand demand(const SlabSource& source) const override {
        if (!source.layout().trajectory.empty())
            fail("{}: is for circular scans; leave --model out, or give one that this version has trained",
                 options_.model.string());
        requireViewsToSplit(source.views.shape()[0], splitting_.splits, source.layout().name);
        const Index halo = isSolid(models_[0]) ? solidHalo(models_[0], source.volume) : neighbours();
        const double wider =
            std::pow(static_cast<double>(Grid(source).size) / static_cast<double>(source.volume[1]), 2);
        // Judging holds the most.
        return {.sinograms = 3.5,
                .slices = wider * (splitting_.splits + 9.0),
                .halo = halo,
                .fixed = networkBytes + 4.0 * source.volume[1] * source.volume[2] * (2 * halo + 5),
                .results = request_.wantsPictures() ? 2.0 : 1.0};
    }

    Prepared prepare(const SlabSource& source, const Findings& findings, Workshop& workshop) override {
        Prepared prepared{.notes = {{"method", std::string("noise2inverse")}, {"filter", toString(splitting_.filter)}},
                          .findings = {{"filter", toString(splitting_.filter)}}};
        if (!isSolid(models_[0])) {
            const Index patch = Noise2InverseOptions().patchSize;
            const Shape batch{patchesOfDevice(staff_), 2 * neighbours() + 1, patch, patch};
            tryDevices({trains() ? batch : Shape(), {{source.volume[1], source.volume[2]}}}, models_[0], options_,
                       staff_, workshop);
        }
        prepared.findings.set("device", deviceOf(models_[0], staff_));
        Training training(models_[0], {options_.steps, options_.time}, loadingFor(options_, staff_), workshop);
        const Findings lessons = workshop.settleTogether("lessons", [&] { return learn(source, workshop, training); });
        const DenoiserNotes notes = *readDenoiserNotes(lessons, "the unfinished job");
        prepared.findings += training.findings();
        // Before the model is applied, so that the training is not lost if that fails.
        writeDenoiserNotes(notes, models_[0].notes());
        if (trains())
            options_.model.keep(models_[0]);
        if (!options_.saveModel.empty())
            workshop.write(options_.saveModel, ml::detail::encodeModel(models_[0].state(), false));

        const auto slicesWithin = [this, notes, &source](Index depth, const SlabInput& input, Range own,
                                                         const Worker& worker) {
            const Array parts = splitSlab(input, source.layout(), splitting_).parts;
            if (isSolid(models_[0])) {
                Array volume =
                    solidPass(models_[worker.index], notes.normalization, parts, own, input.computed.begin, depth);
                worker.tick(own.size());
                return volume;
            }
            Array volume({own.size(), parts.shape(2), parts.shape(3)});
            for (Index i = 0; i < own.size(); ++i, worker.tick(1))
                volume.slice(i).assign(denoisedSlice(models_[worker.index], notes, parts, own.begin + i));
            return volume;
        };
        Restoration& way = way_.emplace(source, Grid(source), findings, workshop, splitting_.filter, 0);
        const auto pass = [&](const Projector& projector, const Array& lines, const Draft& draft) {
            const Range all{0, draft.estimate.shape(0)};
            return slicesWithin(all.end, {all, all, projector, lines}, all, {0, [](Index) {}});
        };
        const Findings judged = settleChoice(way, source.layout(), workshop, {pass});
        prepared.findings += judged;
        if (verdictIn(judged).best == Verdict::Network)
            tellMixture(notes);
        copyToWorkers(models_, options_, staff_);
        prepared.make = making(way, verdictIn(judged), request_, std::bind_front(slicesWithin, source.volume[0]));
        return prepared;
    }

private:
    bool trains() const { return options_.steps || options_.time; }
    Index neighbours() const { return isSolid(models_[0]) ? 7 : models_[0].inputShapes()[0][1] / 2; }

    void adopt(ml::Model<float> given) {
        const std::string name = options_.model;
        const ml::Model<float>& model = models_.emplace_back(std::move(given));
        const std::vector<Shape> inputs = model.inputShapes();
        if (inputs.size() != 1 || (isSolid(model) ? inputs[0][1] != 1 : inputs[0].size() != 4 || inputs[0][1] % 2 == 0))
            fail<FileError>("{}: takes {}, expected a denoiser, which takes an odd number of adjacent slices, or a "
                            "volume of one channel",
                            name, toString(inputs[0]));
        given_ = readDenoiserNotes(model.notes(), name);
        if (given_)
            splitting_ = given_->splitting;
        else
            warn("{}: was not trained by elsa denoise, so it is given this scan with mean 0 and deviation 1", name);
    }

    Noise2InverseOptions samplingFor(const Pool& pool, const DenoiserNotes& notes) const {
        return {.neighbours = neighbours(),
                .batchSize = isSolid(models_[0]) ? std::ssize(staff_.devices) : batchSizeFor(staff_),
                .seed = seedFor(options_, pool),
                .normalization = notes.normalization,
                .symmetric = notes.symmetric,
                .solid = isSolid(models_[0])};
    }

    /// Those of the model, for this scan. If it has none, they are blank.
    DenoiserNotes startingNotes(const SlabSource& source, Workshop& workshop) const {
        DenoiserNotes notes = given_.value_or(DenoiserNotes());
        const Normalization measured = normalizationOf(source, workshop, splitting_);
        notes.normalization = given_ ? given_->normalizationFor(source.voxelSize, measured) : measured;
        if (given_ && splitting_.filter != given_->splitting.filter)
            warn("{}: was trained with the filter {}, and now gets {}", options_.model.string(),
                 toString(given_->splitting.filter), toString(splitting_.filter));
        notes.splitting = splitting_;
        notes.units = source.units();
        notes.voxelSize = source.voxelSize;
        return notes;
    }

    /// Trains the network if that is asked for, and gives its notes.
    Findings learn(const SlabSource& source, Workshop& workshop, Training& training) {
        DenoiserNotes notes = startingNotes(source, workshop);
        if (trains()) {
            const Index voxels = elementCount(source.shape());
            training.run(takeSample(workshop, source.layout(), splitting_, neighbours()),
                         samplingFor(workshop.pool(), notes), voxels);
            // Against what a network learns by chance from few voxels.
            notes.symmetric = !isSolid(models_[0]) && passesOf(training.steps(), voxels) >= manyPasses;
            notes.fallback = {};
            notes.strength = 1;
        }
        Findings lessons;
        writeDenoiserNotes(notes, lessons);
        return lessons;
    }

    const Request& request_;
    const DenoiseOptions& options_;
    Staff staff_;
    /// By worker.
    std::vector<ml::Model<float>> models_;
    std::optional<DenoiserNotes> given_;
    SplitOptions splitting_;
    /// From `prepare` on.
    std::optional<Restoration> way_;
};

} // namespace

std::unique_ptr<SlabMethod> byNoise2Inverse(const Request& request, const Staff& staff, ml::Model<float> model) {
    return std::make_unique<GivenDenoiser>(request, staff, std::move(model));
}

} // namespace elsa::detail
