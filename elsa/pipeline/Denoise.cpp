#include "elsa/pipeline/Denoise.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Random.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/learned/detail/Recipe.h"
#include "elsa/learned/detail/Splits.h"
#include "elsa/ml/onnx/Onnx.h"
#include "elsa/ml/training/detail/ModelFile.h"
#include "elsa/pipeline/detail/DenoiserNotes.h"
#include "elsa/pipeline/detail/Job.h"
#include "elsa/pipeline/detail/Run.h"
#include "elsa/pipeline/detail/Training.h"
#include "elsa/preprocess/detail/Noise.h"

#include <utility>

namespace elsa {
namespace {

using namespace detail;
using Array = DataContainer<float>;

/// The network's tensors and its libraries' code.
constexpr double networkBytes = 96 << 20;

class Denoising {
public:
    Denoising(const Scan& scan, const Request& request)
        : request_(request), name_(scan.name()), job_(scan, request, true),
          sampling_(defaultSampling(job_.sinograms().volume()[0])),
          model_(request.model.empty() ? defaultDenoiser(2 * sampling_.neighbours + 1, {.device = workforce().device(0),
                                                                                        .seed = request.seed,
                                                                                        .precision = request.precision})
                                       : ml::openModel(request.model, {.device = workforce().device(0),
                                                                       .precision = request.precision})) {
        if (request.steps && request.time)
            fail("give either --steps or --time, not both");
        requireWithin("--steps", request.steps.value_or(1), 1, 1e9);
        requireWithin("--time, in seconds,", request.time.value_or(1), 1e-3, 1e9);
        if (!request.model.empty())
            adoptModel();
        splitting_.filter = request.filter.value_or(splitting_.filter);
        const int rank = workforce().ranks().rank();
        sampling_.seed = rank == 0 ? request.seed : Random(request.seed).fork(rank).bits();
        // The recipe's batch is divided among the workers, as long as each is left enough to keep it busy.
        sampling_.batchSize =
            workforce().workers() * std::max<Index>(ceilDiv(sampling_.batchSize, workforce().allWorkers()), 4);
        requireViewsToSplit(job_.sinograms().cleaner().shape()[0], splitting_.splits, name_);
        job_.report().device = workforce().workers() > 1 ? workforce().devices() : model_.device();
    }

    Array run(Report* report) {
        const double slice = 4.0 * job_.report().shape[1] * job_.report().shape[2];
        job_.start({.sinograms = 1 + 1.0 / splitting_.splits,
                    .slices = splitting_.splits + 2.0,
                    .halo = sampling_.neighbours,
                    .fixed = networkBytes + slice * (2 * sampling_.neighbours + 5)});
        job_.resolved().filter = splitting_.filter;
        if (trains() && !request_.time)
            job_.resolved().steps = request_.steps ? *request_.steps : chooseSteps();
        job_.open({{"method", std::string("noise2inverse")}, {"filter", toString(splitting_.filter)}});

        Training training(model_, job_.resolved(), job_.journal(), workforce());
        const bool learned = recallLessons();
        // The leader writes what the others have just looked for.
        workforce().ranks().barrier();
        if (!learned)
            learn(training);
        job_.report().steps = training.steps();
        judge();
        // Before the model is applied, so that the training is not lost if that fails.
        if (!request_.saveModel.empty() && workforce().leads())
            saveModel();

        applyToAll();
        Array volume = job_.finish(training.curve());
        if (report != nullptr)
            *report = job_.report();
        return volume;
    }

private:
    const Workforce& workforce() const { return job_.workforce(); }
    bool trains() const { return request_.model.empty() || request_.steps || request_.time; }

    Index voxels() { return elementCount(job_.report().shape); }

    Index chooseSteps() {
        if (defaultSteps(voxels(), 0) == defaultSteps(voxels()))
            return defaultSteps(voxels());
        const Index z = job_.slices().begin + job_.slices().size() / 2;
        const SplitSlab middle = split(job_.read({z, z + 1}));
        const Index steps = defaultSteps(voxels(), signalShare(middle.parts, middle.slices->begin));
        return workforce().fromLeader<Index>({steps})[0];
    }

    void adoptModel() {
        const std::string name = request_.model.string();
        const std::vector<Shape> inputs = model_.inputShapes();
        if (inputs.size() != 1 || inputs[0].size() != 4 || inputs[0][1] % 2 == 0)
            fail<FileError>("{}: takes {}, expected a denoiser, which takes an odd number of adjacent slices", name,
                            toString(inputs[0]));
        sampling_.neighbours = inputs[0][1] / 2;
        const auto notes = readDenoiserNotes(model_.notes(), name);
        if (!notes) {
            warn("{}: was not trained by elsa denoise, so it is given this scan with mean 0 and deviation 1", name);
            return;
        }
        splitting_ = notes->splitting;
        strength_ = notes->strength;
        fallback_ = notes->fallback;
        sampling_.symmetric = notes->symmetric;
        sampling_.normalization = notes->normalizationFor(job_.report(), name);
        if (request_.filter && request_.filter != splitting_.filter)
            warn("{}: was trained with the filter {}, and now gets {}", name, toString(splitting_.filter),
                 toString(*request_.filter));
    }

    SplitSlab split(const SlabInput& input) {
        const Index first = input.slices.begin - input.computed.begin;
        // In a half-acquisition, each set must go round the whole turn.
        return {job_.sinograms().halfAcquisition()
                    ? splitReconstructions(input.projector, input.lines, splitting_, 2 * pi)
                    : splitReconstructions(input.projector, input.lines, splitting_),
                Range{first, first + input.slices.size()}};
    }

    void addNoiseOf(const Array& lines, Index slabs) {
        const ColumnNoise noise = noiseByColumn(lines, job_.sinograms().cleaner().angles());
        noise_.variances.resize(noise.variances.size());
        for (std::size_t column = 0; column < noise.variances.size(); ++column)
            noise_.variances[column] += noise.variances[column] / static_cast<double>(slabs);
        noise_.freedom += noise.freedom;
    }

    FreshNoise reconstructFreshNoise() {
        const Index z = job_.ownSlices().begin + job_.ownSlices().size() / 2;
        const Projector projector = job_.read({z, z + 1}).projector;
        return {fbp(projector, freshNoise(projector.range().shape(), noise_.variances), {splitting_.filter}),
                std::sqrt(2 / std::max(workforce().fromLeader<double>({noise_.freedom})[0], 1.0))};
    }

    /// This rank's part of the volume if it fits, else thin slabs from all its heights.
    void takeSample() {
        const Range all = job_.ownSlices();
        const Communicator& ranks = workforce().ranks();
        Index room = std::min(job_.slicesWithin(4 * Job::slabBytes), all.size());
        if (const Journal* journal = job_.journal())
            room = static_cast<Index>(journal->settle(format("sample-{}-of-{}", ranks.rank(), ranks.size()), room));
        const Index halo = 2 * sampling_.neighbours;
        const Index count = room == all.size() ? 1 : std::clamp<Index>((room + halo) / (halo + 2), 1, 16);
        const Index thickness = std::max<Index>((room + halo) / count - halo, 1);
        std::vector<SplitSlab> slabs;
        for (Index i = 0; i < count; ++i) {
            const Index first = all.begin + (all.size() - thickness) * (2 * i + 1) / (2 * count);
            const SlabInput input = job_.read({first, first + thickness});
            addNoiseOf(input.lines, count);
            slabs.push_back(split(input));
        }
        std::vector<double> totals{room < all.size() ? 1.0 : 0.0, static_cast<double>(count * thickness),
                                   static_cast<double>(count)};
        ranks.sum(totals);
        if (totals[0] > 0)
            assume("the denoiser is {} on {} slices from {} heights", trains() ? "trained" : "judged", totals[1],
                   totals[2]);
        sample_ = std::make_shared<std::vector<SplitSlab>>(std::move(slabs));
    }

    static Normalization normalizationOf(const std::vector<SplitSlab>& slabs) {
        std::vector<SplitSlab> views;
        views.reserve(slabs.size());
        for (const SplitSlab& each : slabs)
            views.push_back({each.parts.reshaped(each.parts.descriptor()), each.slices});
        return Noise2Inverse(std::move(views)).normalization();
    }

    /// Of the samples of all ranks. A job that is resumed keeps it, though other ranks take other samples.
    Normalization sharedNormalization() const {
        Normalization found = normalizationOf(*sample_);
        if (workforce().ranks().size() > 1) {
            double slices = 0;
            for (const SplitSlab& slab : *sample_)
                slices += static_cast<double>(slab.slices->size());
            std::array sums{slices, slices * found.mean,
                            slices * (found.spread * found.spread + found.mean * found.mean)};
            workforce().ranks().sum(sums);
            found.mean = sums[1] / sums[0];
            found.spread = std::sqrt(sums[2] / sums[0] - found.mean * found.mean);
        }
        if (const Journal* journal = job_.journal())
            workforce().leaderFirst(
                [&] { found = {journal->settle("mean", found.mean), journal->settle("spread", found.spread)}; });
        return found;
    }

    /// Against what a network learns by chance from few voxels.
    void guardSmallScan(Index steps) {
        sampling_.symmetric = passesOf(steps, voxels()) >= manyPasses;
        const SplitSlab& slab = sample_->front();
        const Fallback own = request_.model.empty()
                                 ? chooseFallback(slab.parts, slab.slices->begin + slab.slices->size() / 2, voxels())
                                 : Fallback();
        const auto shared = workforce().fromLeader<double>({own.share, own.width});
        fallback_ = {shared[0], shared[1]};
    }

    /// Settles the normalisation, the weights, the strength and the estimate of the gain.
    void learn(Training& training) {
        const Index middle = job_.sinograms().volume()[0] / 2;
        if (!trains() && !sampling_.normalization) {
            // From a slice that depends neither on the slice range nor on the budget.
            std::vector<SplitSlab> one;
            one.push_back(split(job_.read({middle, middle + 1})));
            sampling_.normalization = normalizationOf(one);
        }
        if (!trains() && request_.output.report.empty())
            return;
        takeSample();
        if (!sampling_.normalization)
            sampling_.normalization = sharedNormalization();
        if (trains() && !training.finished())
            training.run(sample_, sampling_, voxels());
        if (trains())
            guardSmallScan(training.steps());

        const Index most = sampling_.symmetric ? 1 << 18 : 1 << 22;
        const Assessment found =
            assess(model_, *sample_, sampling_, reconstructFreshNoise(),
                   trains() ? std::clamp<Index>(150 * training.steps(), 1 << 16, most) : std::min<Index>(1 << 19, most),
                   trains() ? std::nullopt : std::optional(strength_), workforce().ranks());
        strength_ = found.strength;
        job_.report().estimatedGain = found.gain;
        if (const Journal* journal = job_.journal(); journal != nullptr && workforce().leads())
            journal->put(
                "lessons",
                encodeRecord({{"values", std::vector{sampling_.normalization->mean, sampling_.normalization->spread,
                                                     found.strength, found.gain, fallback_.share, fallback_.width}},
                              {"symmetric", sampling_.symmetric}}));
    }

    bool recallLessons() {
        const auto record = job_.journal() != nullptr ? job_.journal()->get("lessons") : std::nullopt;
        if (!record)
            return false;
        const std::vector<double> values = decodeRecord(*record).numbers("values");
        sampling_.normalization = {values.at(0), values.at(1)};
        sampling_.symmetric = decodeRecord(*record).flag("symmetric");
        strength_ = values.at(2);
        job_.report().estimatedGain = values.at(3);
        fallback_ = {values.at(4), values.at(5)};
        return true;
    }

    void judge() {
        if (const auto photons = job_.sinograms().cleaner().photons(); photons && *photons < 85)
            warn("{}: about {:.0f} photons reach a pixel, and below 100 the logarithm biases the values, which neither "
                 "denoising nor its estimated gain accounts for; --bin lessens that",
                 name_, *photons);
        const auto gain = job_.report().estimatedGain;
        if (gain && *gain < 1)
            warn("{}: denoising does not help here: its estimated gain over FBP is {:.1f} dB; the scan has little "
                 "noise, or the network needs more --steps",
                 name_, *gain);
        else if (gain)
            info("estimated gain over FBP: {:.1f} dB", *gain);
        if (strength_ < 1)
            assume("only {:.0f}% of the network's change is applied, since more would cost more detail than noise",
                   100 * strength_);
        if (fallback_.share > 0)
            assume("there is little to learn from so few and noisy voxels, so {:.0f}% of the result is a Gaussian blur "
                   "of {:.1f} pixels",
                   100 * fallback_.share, fallback_.width);
    }

    void saveModel() {
        const Report& report = job_.report();
        writeDenoiserNotes({*sampling_.normalization, splitting_, report.units, report.voxelSize, strength_,
                            sampling_.symmetric, fallback_},
                           model_.notes());
        AtomicFile file(request_.saveModel, job_.destination().replacesExtras());
        file.append(ml::detail::encodeModel(model_.state(), false));
        file.commit();
    }

    void applyToAll() {
        for (int worker = 1; worker < workforce().workers(); ++worker)
            replicas_
                .emplace_back(std::make_unique<ml::detail::ModelState<float>>(
                    model_.state().graph(),
                    ml::ModelOptions{.device = workforce().device(worker), .precision = request_.precision}))
                .state()
                .network.assign(model_.state().network);

        // If the sample has all the slices, they need not be reconstructed again.
        const Range own = job_.ownSlices();
        const auto sampled = [&](Range slices) { return slices.begin >= own.begin && slices.end <= own.end; };
        if (!sample_ || sample_->front().slices->size() < own.size() ||
            !std::ranges::all_of(job_.missingSlabs(), sampled)) {
            sample_.reset();
            return job_.makeSlabs("denoising", [&](const SlabInput& input, const Workforce::Tick& tick) {
                return apply(split(input), input.worker, tick);
            });
        }
        const SplitSlab& whole = sample_->front();
        const Index shift = whole.slices->begin - own.begin;
        job_.recallSlabs("denoising", [&](Range slices, int worker, const Workforce::Tick& tick) {
            return apply(
                {whole.parts.reshaped(whole.parts.descriptor()), Range{slices.begin + shift, slices.end + shift}},
                worker, tick);
        });
        sample_.reset();
    }

    SlabResult apply(const SplitSlab& slab, int worker, const Workforce::Tick& tick) {
        ml::Model<float>& network = worker == 0 ? model_ : replicas_[worker - 1];
        const Array& parts = slab.parts;
        const Shape shape{slab.slices->size(), parts.shape(2), parts.shape(3)};
        SlabResult result{Array(shape), job_.destination().wantsPictures() ? Array(shape) : Array()};
        for (Index i = 0, z = slab.slices->begin; i < shape[0]; ++i, ++z, tick(1)) {
            std::vector<SplitSlab> one;
            one.push_back({parts.reshaped(parts.descriptor()), Range{z, z + 1}});
            Array after = result.volume.slice(i);
            after.assign(Noise2Inverse(std::move(one), sampling_).apply(network).slice(0));
            if (strength_ != 1)
                (after *= static_cast<float>(strength_)) += meanOfSplits(parts, z) * static_cast<float>(1 - strength_);
            if (fallback_.share > 0)
                fallback_.mixInto(after, meanOfSplits(parts, z));
            if (!result.before.empty())
                result.before.slice(i).assign(meanOfSplits(parts, z));
        }
        return result;
    }

    const Request& request_;
    std::string name_;
    Job job_;
    Noise2InverseOptions sampling_;
    SplitOptions splitting_;
    ml::Model<float> model_;
    /// For the workers after the first.
    std::vector<ml::Model<float>> replicas_;
    double strength_ = 1;
    Fallback fallback_;
    SharedSlabs sample_;
    /// Of the line integrals behind the sample.
    ColumnNoise noise_;
};

} // namespace

Array detail::runDenoising(const Scan& scan, const Request& request, Report* report) {
    Array volume;
    request.communicator.together([&] { volume = Denoising(scan, request).run(report); });
    return volume;
}

Array denoise(const Scan& scan, const DenoiseOptions& options, Report* report) {
    return runDenoising(scan, Request(options), report);
}

Report denoiseToFile(const Scan& scan, const OutputOptions& output, const DenoiseOptions& options) {
    Report report;
    runDenoising(scan, Request(options, requirePath(output)), &report);
    return report;
}

} // namespace elsa
