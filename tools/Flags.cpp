#include "tools/Flags.h"

#include "elsa/core/detail/Text.h"

#include <CLI/CLI.hpp>

#include <charconv>

namespace elsa::cli {
namespace {

using detail::fail;

constexpr const char* deviceHelp = "auto, cpu, cuda or cuda:N [auto]";

template <class Integer>
Integer parseWhole(const std::string& text) {
    Integer value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size())
        fail("expected a whole number{}, got '{}'", std::is_signed_v<Integer> ? "" : " from 0 on", text);
    return value;
}

double parseReal(const std::string& text) {
    const auto value = detail::parseNumber(text);
    if (!value)
        fail("expected a number, got '{}'", text);
    return *value;
}

Range parseRange(const std::string& text) {
    const std::size_t colon = text.find(':');
    if (colon == std::string::npos)
        fail("expected A:B, as in 0:10 for the first ten, got '{}'", text);
    const std::string end = text.substr(colon + 1);
    return {colon == 0 ? 0 : parseWhole<Index>(text.substr(0, colon)), end.empty() ? toEnd : parseWhole<Index>(end)};
}

std::optional<double> parseCenter(const std::string& text) {
    return text == "auto" ? std::nullopt : std::optional(parseReal(text));
}

std::string parseText(const std::string& text) {
    if (text.empty())
        fail("is empty");
    return text;
}

/// Adds flags to a command, under a heading of its help.
class Group {
public:
    Group(CLI::App& command, std::string heading) : command_(command), heading_(std::move(heading)) {}

    template <class Target, class Parse>
    CLI::Option* add(const std::string& name, const char* value, Target& target, Parse parse, const char* help) {
        return add(name, value, [&target, parse](const std::string& text) { target = parse(text); }, help);
    }

    CLI::Option* add(const std::string& name, const char* value, const std::function<void(const std::string&)>& take,
                     const char* help) {
        const auto named = [=](const std::string& text) {
            try {
                take(text);
            } catch (const InputError& error) {
                fail("{}: {}", name.substr(name.rfind(',') + 1), error.what());
            }
        };
        return command_.add_option_function<std::string>(name, named, help)->type_name(value)->group(heading_);
    }

    CLI::Option* flag(const std::string& name, const std::function<void()>& take, const char* help) {
        return command_.add_flag_callback(name, take, help)->group(heading_);
    }
    CLI::Option* flag(const std::string& name, bool& target, const char* help) {
        return flag(name, [&target] { target = true; }, help);
    }

private:
    CLI::App& command_;
    std::string heading_;
};

void addReading(CLI::App& command, Call& call, const char* input, const char* help) {
    Group(command, "Positionals").add(input, "FILE", call.input, parseText, help)->required();
    Group group(command, "Scan");
    ReadOptions& reading = call.reading;
    group.add("--dataset", "PATH", reading.dataset, parseText, "The projections inside the file [/exchange/data]");
    group.add("--angles", "FILE|FIRST:LAST", reading.angles, parseText, "The angles, with both ends included");
    group.add("--angle-unit", "deg|rad", reading.angleUnit, parseAngleUnit,
              "Their unit [the file's, or by their span]");
    group.flag("--reverse-angles", reading.reverseAngles, "The stage turns the other way");
}

void addMessages(CLI::App& command, Call& call) {
    Group group(command, "Messages");
    group.flag("--json", call.json, "Print the result as one JSON object on stdout");
    auto* quiet = group.flag("--quiet", [&] { call.logLevel = LogLevel::Warning; }, "Only warnings and errors");
    group.flag("--verbose", [&] { call.logLevel = LogLevel::Debug; }, "More detail")->excludes(quiet);
}

/// The flags that reconstruct and denoise share.
template <class Options>
void addJob(CLI::App& command, Call& call, Options& options) {
    addReading(command, call, "scan", "A Data Exchange HDF5 file");
    Group scan(command, "Scan");
    scan.flag("--average-turns", options.scan.averageTurns, "Combine several turns over the same angles");
    scan.add("--input", "KIND", options.scan.input, parseInputKind, "counts, transmission or attenuation [inferred]");
    scan.add("--white-level", "N", options.scan.whiteLevel, parseReal,
             "The counts without the object, instead of flats");
    scan.add("--view-range", "A:B", options.scan.viewRange, parseRange, "Only these views, without B");
    scan.add("--slice-range", "A:B", options.scan.sliceRange, parseRange, "Only these slices, without B");

    Group geometry(command, "Geometry");
    geometry.add("--center", "X|auto", options.geometry.center, parseCenter, "The column of the axis, from 0 [auto]");
    geometry.add("--pixel-size", "MM", options.geometry.pixelSize, parseReal, "Gives values per mm [the file's]");
    geometry.add("--size", "N", options.geometry.size, parseWhole<Index>, "Crop or pad slices to N x N [the columns]");
    geometry.add("--filter", "NAME", options.filter, parseFilter, "ramp, shepp-logan or hann [ramp]");

    Group output(command, "Output");
    output.add("-o,--output", "FILE", call.output.path, parseText, "The volume: .tif, .h5 or .npy")->required();
    output.add("--preview", "FILE.png", call.output.preview, parseText, "A picture of the middle slice");
    output.flag("--overwrite", call.output.overwrite, "Replace files that exist");

    Group running(command, "Running");
    running.add("--device", "NAME", options.device, parseText, deviceHelp);
    running.add("--threads", "N", options.threads, parseWhole<int>, "How many threads to use [all cores]");
    running.add("--seed", "N", call.denoising.seed, parseWhole<std::uint64_t>, "Keys all random choices [0]");
    addMessages(command, call);
}

void addDenoise(CLI::App& command, Call& call) {
    DenoiseOptions& options = call.denoising;
    Group group(command, "Training");
    group.add("--steps", "N", options.steps, parseWhole<Index>, "Train for N steps [by the scan's size]");
    group.add("--time", "SECONDS", options.time, parseReal, "Train for this long instead");
    group.add("--model", "FILE", options.model, parseText, "Apply this model; it trains only with --steps or --time");
    group.add("--save-model", "FILE", options.saveModel, parseText, "Save the model, for the next scan of a series");
    group.add("--precision", "NAME", options.precision, ml::parsePrecision,
              "On a GPU: float32, tf32 or bfloat16 [float32]");
    addJob(command, call, options);
}

void addReconstruct(CLI::App& command, Call& call) {
    Group(command, "Method").add("--method", "NAME", call.reconstruction.method, parseMethod, "fbp [fbp]");
    addJob(command, call, call.reconstruction);
}

void addSimulate(CLI::App& command, Call& call) {
    SimulateOptions& options = call.simulation;
    Group group(command, "Simulation");
    group.add("--phantom", "NAME", options.phantom, parseText, "foam or shepp-logan [foam]");
    group.add("--size", "N", options.size, parseWhole<Index>, "The detector's columns [256]");
    group.add("--slices", "N", options.slices, parseWhole<Index>, "Its rows [16]");
    group.add("--views", "N", options.views, parseWhole<Index>, "Over half a turn [1.5 times the size]");
    group.add("--photons", "N", options.photons, parseReal, "For each pixel and view, without the object [500]");
    group.add("--center", "X", options.center, parseReal, "The column of the axis, from 0 [the middle]");
    group.add("--seed", "N", options.seed, parseWhole<std::uint64_t>, "Keys the foam and the noise [0]");
    Group output(command, "Output");
    output.add("-o,--output", "FILE.h5", call.output.path, parseText, "The scan")->required();
    output.add("--truth", "FILE", call.truth, parseText, "The true volume: .tif, .h5 or .npy");
    output.flag("--overwrite", call.output.overwrite, "Replace files that exist");
    addMessages(command, call);
}

} // namespace

std::optional<Call> parseFlags(int count, const char* const* arguments) {
    Call call;
    CLI::App app("Reconstructs CT scans, and denoises them with a network trained on the scan itself.", "elsa");
    app.set_version_flag("--version", std::string("elsa ") + version());
    app.require_subcommand(0, 1);
    addDenoise(*app.add_subcommand("denoise", "Reconstruct a scan and denoise it"), call);
    addReconstruct(*app.add_subcommand("reconstruct", "Reconstruct a scan"), call);
    CLI::App& info = *app.add_subcommand("info", "Describe a scan or a model");
    addReading(info, call, "file", "A scan or a model");
    addMessages(info, call);
    addSimulate(*app.add_subcommand("simulate", "Simulate a noisy scan"), call);
    CLI::App& test = *app.add_subcommand("selftest", "Check the installation on a device");
    Group(test, "Running").add("--device", "NAME", call.testing.device, parseText, deviceHelp);
    addMessages(test, call);

    const auto commandName = [&] { return app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name(); };
    try {
        app.parse(count, arguments);
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() != 0)
            fail("{}; see elsa {}{}--help", error.what(), commandName(), commandName().empty() ? "" : " ");
        app.exit(error);
        return {};
    }
    call.command = commandName();
    if (call.command.empty())
        fail("expected a command, as in: elsa denoise scan.h5 -o clean.tif; see elsa --help");
    return call;
}

} // namespace elsa::cli
