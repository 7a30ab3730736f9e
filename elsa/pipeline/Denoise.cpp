#include "elsa/pipeline/Denoise.h"

#include "elsa/core/Progress.h"
#include "elsa/core/detail/Files.h"
#include "elsa/learned/detail/Recipe.h"
#include "elsa/learned/detail/Splits.h"
#include "elsa/ml/onnx/Onnx.h"
#include "elsa/ml/training/detail/ModelFile.h"
#include "elsa/pipeline/detail/DenoiserNotes.h"
#include "elsa/pipeline/detail/Job.h"

namespace elsa {
namespace {

using namespace detail;

class Denoising {
public:
    Denoising(const Scan& scan, const DenoiseOptions& options, const OutputOptions* output)
        : options_(options), overwrite_(options.overwrite || (output != nullptr && output->overwrite)),
          job_(scan, options.scan, options.geometry, options.device, options.threads, output),
          sampling_(defaultSampling(scan.shape()[1])),
          model_(options.model.empty()
                     ? defaultDenoiser(2 * sampling_.neighbours + 1,
                                       {.device = options.device, .seed = options.seed, .precision = options.precision})
                     : ml::openModel(options.model, {.device = options.device, .precision = options.precision})) {
        if (options.steps && options.time)
            fail("give either --steps or --time, not both");
        requireWithin("--steps", options.steps.value_or(1), 1, 1e9);
        requireWithin("--time, in seconds,", options.time.value_or(1), 1e-3, 1e9);
        if (!options.saveModel.empty())
            job_.requireFree(options.saveModel, overwrite_);
        if (output != nullptr && (sameFile(options.model, output->path) || sameFile(options.model, output->preview)))
            fail<FileError>("{}: is the model itself; choose another name", options.model.string());
        if (!options.model.empty())
            adoptModel();
        splitting_.filter = options.filter.value_or(splitting_.filter);
        sampling_.seed = options.seed;
        requireViewsToSplit(job_.lines().shape()[0], splitting_.splits, scan.name());
        job_.report().device = model_.device();
    }

    DataContainer<float> run(Report* report) {
        const Index atOnce = job_.slicesPerSlab(2, splitting_.splits + 2, 2 * sampling_.neighbours);
        job_.start({{"method", std::string("noise2inverse")}, {"filter", toString(splitting_.filter)}});

        const Range all = job_.rows();
        std::vector<SplitSlab> sample;
        if (trains() || !sampling_.normalization) {
            sample = sampleOfVolume(atOnce);
            const Noise2Inverse data(viewsOf(sample), sampling_);
            sampling_.normalization = data.normalization();
            if (trains())
                train(data);
        }
        if (!options_.saveModel.empty())
            saveModel();

        // If the sample is the whole volume, it need not be reconstructed again.
        if (atOnce < all.size())
            sample.clear();
        Progress progress("denoising", all.size(), "slices");
        for (Index first = all.begin; first < all.end; first += atOnce) {
            const Range rows{first, std::min(first + atOnce, all.end)};
            if (sample.empty())
                apply(slab(rows), rows, progress);
            else
                apply(sample[0], rows, progress);
        }
        DataContainer<float> volume = job_.finish();
        if (report != nullptr)
            *report = job_.report();
        return volume;
    }

private:
    bool trains() const { return options_.model.empty() || options_.steps || options_.time; }

    void adoptModel() {
        const std::string name = options_.model.string();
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
        sampling_.normalization = notes->normalizationFor(job_.report(), name);
        if (options_.filter && options_.filter != splitting_.filter)
            warn("{}: was trained with the filter {}, and now gets {}", name, toString(splitting_.filter),
                 toString(*options_.filter));
    }

    /// These rows, with the neighbours that the network needs.
    SplitSlab slab(Range rows) {
        const Range read{std::max<Index>(rows.begin - sampling_.neighbours, 0),
                         std::min(rows.end + sampling_.neighbours, job_.lines().shape()[1])};
        return {splitReconstructions(job_.projector(read.size()), job_.lines().read(read), splitting_),
                Range{rows.begin - read.begin, rows.end - read.begin}};
    }

    /// The whole volume if it fits a slab, else thin slabs from all its heights.
    std::vector<SplitSlab> sampleOfVolume(Index budget) {
        const Range all = job_.rows();
        const Index halo = 2 * sampling_.neighbours;
        const Index count = budget == all.size() ? 1 : std::clamp<Index>((budget + halo) / (halo + 2), 1, 16);
        const Index thickness = std::max<Index>((budget + halo) / count - halo, 1);
        std::vector<SplitSlab> slabs;
        for (Index i = 0; i < count; ++i) {
            const Index first = all.begin + (all.size() - thickness) * (2 * i + 1) / (2 * count);
            slabs.push_back(slab({first, first + thickness}));
        }
        return slabs;
    }

    static std::vector<SplitSlab> viewsOf(const std::vector<SplitSlab>& slabs) {
        std::vector<SplitSlab> views;
        views.reserve(slabs.size());
        for (const SplitSlab& each : slabs)
            views.push_back({each.parts.reshaped(each.parts.descriptor()), each.slices});
        return views;
    }

    void train(const Noise2Inverse& data) {
        const Index steps =
            options_.time ? Index{1} << 30 : options_.steps.value_or(defaultSteps(elementCount(job_.report().shape)));
        if (options_.time)
            info("training for {}", formatDuration(*options_.time));
        model_.compile(
            ml::MeanSquaredError(),
            defaultOptimizer(options_.time ? *options_.time * usualStepsPerSecond : steps, options_.model.empty()));

        // The first step compiles, so the ones after it tell how long the rest will take.
        constexpr Index timed = 10;
        auto second = std::chrono::steady_clock::now();
        const ml::BatchSource<float> batches = data.batches();
        const auto source = [&](Index step) {
            const auto now = std::chrono::steady_clock::now();
            second = step == 1 ? now : second;
            if (step == 1 + timed && !options_.time)
                info("training for {} steps, which should take about {}", steps,
                     formatDuration(std::chrono::duration<double>(now - second).count() / timed * steps));
            return batches(step);
        };
        model_.fit(source, {.stepsPerEpoch = steps, .seconds = options_.time.value_or(0)});
        job_.report().steps = model_.steps();
    }

    /// Before the model is applied, so that the training is not lost if that fails.
    void saveModel() {
        const Report& report = job_.report();
        writeDenoiserNotes({*sampling_.normalization, splitting_, report.units, report.voxelSize}, model_.notes());
        AtomicFile file(options_.saveModel, overwrite_);
        file.append(ml::detail::encodeModel(model_.state(), false));
        file.commit();
    }

    void apply(const SplitSlab& whole, Range rows, Progress& progress) {
        const DataContainer<float>& parts = whole.parts;
        for (Index row = rows.begin, z = whole.slices->begin; row < rows.end; ++row, ++z) {
            if (job_.previewRow() == row) {
                DataContainer<float> before({parts.shape(2), parts.shape(3)});
                for (Index split = 0; split < parts.shape(0); ++split)
                    before += parts.slice(split).slice(z);
                job_.addToPreview(before * (1.0F / parts.shape(0)));
            }
            std::vector<SplitSlab> one;
            one.push_back({parts.reshaped(parts.descriptor()), Range{z, z + 1}});
            job_.deliver(Noise2Inverse(std::move(one), sampling_).apply(model_));
            progress.advance();
        }
    }

    const DenoiseOptions& options_;
    bool overwrite_;
    Job job_;
    Noise2InverseOptions sampling_;
    SplitOptions splitting_;
    ml::Model<float> model_;
};

} // namespace

DataContainer<float> denoise(const Scan& scan, const DenoiseOptions& options, Report* report) {
    return Denoising(scan, options, nullptr).run(report);
}

Report denoiseToFile(const Scan& scan, const OutputOptions& output, const DenoiseOptions& options) {
    Report report;
    Denoising(scan, options, &output).run(&report);
    return report;
}

} // namespace elsa
