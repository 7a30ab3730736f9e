#include "python/bindings/ModelInUse.h"
#include "python/bindings/Reading.h"

#include <nanobind/typing.h>

namespace elsa::python {
namespace {

using MaybePath = std::optional<Path>;
using Number = std::optional<double>;
using Anything = nb::any;

/// The keywords that `reconstruct` and `denoise` share, in `defineJob`'s order, and then a job's own.
template <class Options, class... Own, class... Keywords>
void defineJob(nb::module_& module, const char* name, const char* help, Options (*optionsOf)(const Text&, bool, Own...),
               Array (*toMemory)(const Scan&, const Options&, Report*),
               Report (*toFile)(const Scan&, const OutputOptions&, const Options&), const Keywords&... keywords) {
    const auto run =
        [=](const std::variant<Scan, Path>& source, const MaybePath& output, const MaybePath& preview, bool overwrite,
            const Text& filter, const std::optional<std::variant<double, std::string>>& center, Number pixelSize,
            std::optional<Index> size, const Text& input, Number whiteLevel, std::optional<Range> views,
            std::optional<Range> slices, bool averageTurns, const Text& dataset, const Angles& angles, const Text& unit,
            bool reverse, const Text& device, int threads, bool returnReport, Own... own) -> Anything {
        const Path* path = std::get_if<Path>(&source);
        if (path == nullptr && (dataset || angles || unit || reverse))
            detail::fail("dataset, angles, angle_unit and reverse_angles are for a path; give them to read_scan");
        if (preview && !output)
            detail::fail("preview needs output too; write_picture shows a volume in memory");
        const auto* word = center ? std::get_if<std::string>(&*center) : nullptr;
        if (word != nullptr && *word != "auto")
            detail::fail("center is a number or 'auto', got '{}'", *word);

        Options options = optionsOf(filter, overwrite, own...);
        options.scan = {inputKind(input), whiteLevel, views, slices, averageTurns};
        options.geometry = {center && !word ? Number(std::get<double>(*center)) : std::nullopt, pixelSize, size};
        options.device = device.value_or("auto");
        options.threads = threads;
        Report report;
        Array volume;
        {
            const nb::gil_scoped_release unlocked;
            const Scan scan =
                path ? readScan(*path, readOptions(dataset, angles, unit, reverse)) : std::get<Scan>(source);
            if (output)
                report = toFile(scan, {*output, preview.value_or(""), overwrite}, options);
            else
                volume = toMemory(scan, options, &report);
        }
        if (!output && !returnReport)
            return nb::borrow<Anything>(fromArray(std::move(volume)));
        nb::object facts = nb::module_::import_("json").attr("loads")(toJson(report));
        return nb::borrow<Anything>(output ? facts : nb::make_tuple(fromArray(std::move(volume)), facts));
    };
    const auto none = nb::none();
    module.def(
        name, run, "scan"_a, nb::kw_only(), "output"_a = none, "preview"_a = none, "overwrite"_a = false,
        "filter"_a = none, "center"_a = none, "pixel_size"_a = none, "size"_a = none, "input"_a = none,
        "white_level"_a = none, "view_range"_a = none, "slice_range"_a = none, "average_turns"_a = false,
        ELSA_READING_KEYWORDS, "device"_a = none, "threads"_a = 0, "return_report"_a = false, keywords...,
        (help + std::string("\n\n`scan` is a Scan or a path, and the keywords are the command's flags. It returns the "
                            "volume (z, y, x), or with `return_report` the volume and a dict of what was found. "
                            "With `output` it streams to that file, and returns the dict alone."))
            .c_str());
}

ReconstructOptions reconstructOptions(const Text& filter, bool /*overwrite*/, const std::string& method,
                                      std::uint64_t /*seed*/) {
    return {.method = parseMethod(method), .filter = parseFilter(filter.value_or("ramp"))};
}

DenoiseOptions denoiseOptions(const Text& filter, bool overwrite, std::optional<Index> steps, Number time,
                              const MaybePath& model, const MaybePath& saveModel, std::uint64_t seed,
                              const std::string& precision) {
    return {steps,
            time,
            model.value_or(""),
            saveModel.value_or(""),
            overwrite,
            seed,
            filter ? std::optional(parseFilter(*filter)) : std::nullopt,
            ml::parsePrecision(precision)};
}

void bindNoise2Inverse(nb::module_& module) {
    module.def(
        "split_reconstructions",
        [](const Projector& projector, const Array& lines, Index splits, const std::string& filter) {
            return splitReconstructions(projector, lines, {splits, parseFilter(filter)});
        },
        "projector"_a, "line_integrals"_a, "splits"_a = SplitOptions().splits, "filter"_a = "ramp", Unlocked(),
        "Reconstructs interleaved sets of views. It gives (split, z, y, x).");

    const Noise2InverseOptions usual;
    nb::class_<Noise2Inverse>(module, "Noise2Inverse", "Trains a network of your own on split reconstructions.")
        .def(
            "__init__",
            [](Noise2Inverse* self, Array parts, Index neighbours, Index patchSize, Index batchSize,
               std::uint64_t seed) {
                new (self) Noise2Inverse(std::move(parts), {neighbours, patchSize, batchSize, seed});
            },
            "parts"_a, nb::kw_only(), "neighbours"_a = usual.neighbours, "patch_size"_a = usual.patchSize,
            "batch_size"_a = usual.batchSize, "seed"_a = 0)
        .def_prop_ro("channels", &Noise2Inverse::channels, "The network maps (channels, y, x) to (1, y, x).")
        .def(
            "batch",
            [](const Noise2Inverse& self, Index step) {
                const ml::Batch<float> batch = self.batches()(step);
                return std::pair{batch.inputs[0], batch.targets[0]};
            },
            "step"_a, Unlocked(), "The inputs and targets for a step. Give this method to `Model.fit`.")
        .def(
            "apply",
            [](const Noise2Inverse& self, ml::Model<float>& network) {
                const ModelInUse use(network);
                return self.apply(network);
            },
            "network"_a, "The denoised volume.");
}

} // namespace

void bindJobs(nb::module_& module) {
    const auto none = nb::none();
    defineJob(module, "reconstruct", "From a raw scan to its volume.", reconstructOptions, reconstruct,
              reconstructToFile, "method"_a = "fbp", "seed"_a = 0);
    defineJob(module, "denoise", "Reconstructs a raw scan, and denoises it with a network trained on that scan alone.",
              denoiseOptions, denoise, denoiseToFile, "steps"_a = none, "time"_a = none, "model"_a = none,
              "save_model"_a = none, "seed"_a = 0, "precision"_a = "float32");
    bindNoise2Inverse(module);
}

} // namespace elsa::python
