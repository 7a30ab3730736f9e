#include "elsa/pipeline/detail/Settings.h"

#include "elsa/core/detail/Names.h"
#include "elsa/geometry/detail/Angles.h"

#include <charconv>
#include <cmath>

namespace elsa::detail {
namespace {

using Kind = Setting::Kind;
using Scope = Setting::Scope;
using Texts = std::vector<std::string>;
using Pair = std::pair<double, double>;

constexpr Names<OutputType, 2> outputTypes{"type", {"float32", "uint16"}};

template <class Integer>
Integer parseInteger(const std::string& text) {
    Integer value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size())
        fail("expected a whole number{}, got '{}'", std::is_signed_v<Integer> ? "" : " from 0 on", text);
    return value;
}

std::pair<std::string, std::string> halves(const std::string& text, const char* expected) {
    const std::size_t colon = text.find(':');
    if (colon == std::string::npos)
        fail("expected {}, got '{}'", expected, text);
    return {text.substr(0, colon), text.substr(colon + 1)};
}

bool parseFlag(const std::string& text) {
    return Names<bool, 2>{"value", {"false", "true"}}.parse(text);
}

Range parseRange(const std::string& text) {
    const auto [begin, end] = halves(text, "A:B, as in 0:10 for the first ten");
    return {begin.empty() ? 0 : parseWhole(begin), end.empty() ? toEnd : parseWhole(end)};
}

Pair parsePair(const std::string& text) {
    const auto [low, high] = halves(text, "LO:HI");
    return {low.empty() ? -INFINITY : parseReal(low), high.empty() ? INFINITY : parseReal(high)};
}

std::optional<double> parseOrAuto(const std::string& text) {
    return text == "auto" ? std::nullopt : std::optional(parseReal(text));
}

double parseBytes(const std::string& text) {
    std::string rest = lowerCase(text);
    for (const char ending : {'b', 'i'})
        if (rest.ends_with(ending))
            rest.pop_back();
    const std::size_t unit = rest.empty() ? std::string::npos : std::string_view("kmgt").find(rest.back());
    const auto number = parseNumber(unit == std::string::npos ? rest : rest.substr(0, rest.size() - 1));
    if (!number)
        fail("expected a size such as 500M or 4G, got '{}'", text);
    return *number * std::pow(1024, unit + 1);
}

// What the parsers take.

template <class T>
Texts textsOf(const T& value) {
    if constexpr (std::is_arithmetic_v<T>)
        return {format("{}", value)};
    else
        return {toString(value)};
}
Texts textsOf(const std::string& text) {
    return text.empty() ? Texts() : Texts{text};
}
Texts textsOf(const std::filesystem::path& path) {
    return textsOf(path.string());
}
Texts textsOf(const Range& range) {
    return {format("{}:{}", range.begin, range.end == toEnd ? "" : std::to_string(range.end))};
}
Texts textsOf(const Pair& pair) {
    return {format("{}:{}", pair.first, pair.second)};
}
Texts textsOf(AngleUnit unit) {
    return {unit == AngleUnit::Degrees ? "deg" : "rad"};
}
Texts textsOf(ml::Precision precision) {
    return {std::array{"float32", "tf32", "bfloat16"}.at(static_cast<std::size_t>(precision))};
}
Texts textsOf(OutputType type) {
    return {outputTypes[type]};
}
template <class T>
Texts textsOf(const std::optional<T>& value) {
    return value ? textsOf(*value) : Texts();
}

class Table {
public:
    Table();

    std::vector<Setting> rows;

private:
    void under(const char* heading, Scope scope, std::optional<Task> only = {}) {
        heading_ = heading;
        scope_ = scope;
        only_ = only;
    }

    void add(const char* name, const char* value, Kind kind, const char* help, decltype(Setting::set) set,
             decltype(Setting::get) get) {
        rows.push_back({name, heading_, value, help, kind, scope_, only_, std::move(set), std::move(get)});
    }

    /// For the field that a chain of pointers to members leads to.
    template <auto... Members, class Parse>
    void add(const char* name, const char* value, Kind kind, Parse parse, const char* help) {
        add(
            name, value, kind, help,
            [=](Request& request, const std::string& text) { (request.*....*Members) = parse(text); },
            [](const Request& request) { return textsOf((request.*....*Members)); });
    }
    template <auto... Members>
    void flag(const char* name, const char* help) {
        add<Members...>(name, "", Kind::Flag, parseFlag, help);
    }
    template <auto... Members>
    void number(const char* name, const char* value, const char* help) {
        add<Members...>(name, value, Kind::Number, parseReal, help);
    }
    template <auto... Members>
    void whole(const char* name, const char* help) {
        add<Members...>(name, "N", Kind::Integer, parseWhole, help);
    }
    template <auto... Members>
    void file(const char* name, const char* value, const char* help) {
        add<Members...>(name, value, Kind::Path, parseText, help);
    }
    void files(const char* name, Texts ReadOptions::* member, const char* help) {
        add(
            name, "FILES", Kind::Paths, help,
            [=](Request& request, const std::string& text) { (request.reading.*member).push_back(parseText(text)); },
            [=](const Request& request) { return request.reading.*member; });
    }
    void level(const char* name, LogLevel level, const char* help) {
        add(name, "", Kind::Flag, help,
            [=](Request& request, const std::string& text) {
                request.logLevel = parseFlag(text) ? level : request.logLevel;
            },
            {});
    }

    void addMethods();
    void addScan();
    void addGeometry();
    void addCleaning();
    void addRunning();

    const char* heading_ = "";
    Scope scope_ = Scope::Result;
    std::optional<Task> only_;
};

Table::Table() {
    addMethods();
    addScan();
    addGeometry();
    addCleaning();
    addRunning();
}

void Table::addMethods() {
    under("Method", Scope::Result, Task::Reconstruct);
    add<&Request::method>("method", "NAME", Kind::Word, parseMethod,
                          "fbp, sirt, cgls, tv, learned or pnp [fbp; learned with --model]");
    whole<&Request::iterations>("iterations", "Of an iterative method [its own]");
    number<&Request::weight>("weight", "W", "Of the prior in tv and pnp [its own]");
    add<&Request::bounds>("bounds", "LO:HI", Kind::Pair, parsePair, "The least and the greatest value, as in 0:");
    file<&Request::model>("model", "FILE", "The network for learned and pnp");

    under("Training", Scope::Result, Task::Denoise);
    whole<&Request::steps>("steps", "Train for N steps [by the scan's size]");
    number<&Request::time>("time", "SECONDS", "Train for this long instead");
    file<&Request::model>("model", "FILE", "Apply this model; it trains only with --steps or --time");
    add<&Request::precision>("precision", "NAME", Kind::Word, ml::parsePrecision,
                             "On a GPU: float32, tf32 or bfloat16 [float32]");
    under("Training", Scope::Files, Task::Denoise);
    file<&Request::saveModel>("save-model", "FILE", "Save the model, for the next scan of a series");
}

void Table::addScan() {
    constexpr auto reading = &Request::reading;
    under("Scan", Scope::Reading);
    add<reading, &ReadOptions::dataset>("dataset", "PATH", Kind::Word, parseText,
                                        "The projections inside an HDF5 file [found]");
    files("flats", &ReadOptions::flats, "Files, a folder, a pattern, or FILE.h5:/PATH [the scan's]");
    files("darks", &ReadOptions::darks, "Likewise");
    add<reading, &ReadOptions::angles>("angles", "FILE|FIRST:LAST", Kind::Angles, parseText,
                                       "The angles, with both ends included");
    add<reading, &ReadOptions::angleUnit>("angle-unit", "deg|rad", Kind::Word, parseAngleUnit,
                                          "Their unit [the file's, or by their span]");
    flag<reading, &ReadOptions::reverseAngles>("reverse-angles", "The stage turns the other way");

    constexpr auto scan = &Request::scan;
    under("Scan", Scope::Result);
    flag<scan, &ScanOptions::averageTurns>("average-turns", "Combine several turns over the same angles");
    add<scan, &ScanOptions::input>("input", "KIND", Kind::Word, parseInputKind,
                                   "counts, transmission or attenuation [inferred]");
    add<scan, &ScanOptions::viewRange>("view-range", "A:B", Kind::Interval, parseRange, "Only these views, without B");
    add<scan, &ScanOptions::sliceRange>("slice-range", "A:B", Kind::Interval, parseRange,
                                        "Only these slices, without B");
}

void Table::addGeometry() {
    constexpr auto geometry = &Request::geometry;
    under("Geometry", Scope::Result);
    add<geometry, &GeometryOptions::center>("center", "X|auto", Kind::NumberOrAuto, parseOrAuto,
                                            "The column of the axis, from 0 [auto]");
    number<geometry, &GeometryOptions::centerRow>("center-row", "Y",
                                                  "Its row, which is level with a cone's source [the middle]");
    add(
        "tilt", "DEG|auto", Kind::NumberOrAuto, "Of the axis, towards higher columns at higher rows [0]",
        [](Request& request, const std::string& text) {
            const auto degrees = parseOrAuto(text);
            request.geometry.tilt = degrees ? std::optional(*degrees * pi / 180) : std::nullopt;
        },
        [](const Request& request) {
            return Texts{request.geometry.tilt ? format("{:.12g}", *request.geometry.tilt * 180 / pi) : "auto"};
        });
    number<geometry, &GeometryOptions::pixelSize>("pixel-size", "MM", "Gives values per mm [the file's]");
    number<geometry, &GeometryOptions::voxelSize>("voxel-size", "MM", "[pixel size x bin / magnification]");
    number<geometry, &GeometryOptions::sourceOrigin>("source-origin", "MM",
                                                     "From the source to the axis, in a fan or cone beam");
    number<geometry, &GeometryOptions::sourceDetector>("source-detector", "MM", "From the source to the detector");
    whole<geometry, &GeometryOptions::size>("size", "Crop or pad slices to N x N [the field]");
    whole<geometry, &GeometryOptions::bin>("bin", "Average N x N detector pixels [1]");
    add<&Request::filter>("filter", "NAME", Kind::Word, parseFilter, "ramp, shepp-logan or hann [ramp]");
}

void Table::addCleaning() {
    constexpr auto scan = &Request::scan;
    constexpr auto cleaning = &ScanOptions::cleaning;
    under("Cleaning", Scope::Result);
    add(
        "air", "auto|off|A:B", Kind::Air, "Columns of air, which correct the beam's intensity [auto]",
        [](Request& request, const std::string& text) {
            request.scan.cleaning.air = text != "off";
            if (text != "off" && text != "auto")
                request.scan.cleaning.airColumns = parseRange(text);
        },
        [](const Request& request) {
            const CleaningOptions& options = request.scan.cleaning;
            return !options.air ? Texts{"off"} : options.airColumns ? textsOf(options.airColumns) : Texts{"auto"};
        });
    number<scan, &ScanOptions::whiteLevel>("white-level", "N", "The counts without the object, instead of flats");
    flag<scan, cleaning, &CleaningOptions::rings>("rings", "Remove rings");
    flag<scan, cleaning, &CleaningOptions::zingers>("zingers", "Remove bright spots from single frames");
    number<scan, cleaning, &CleaningOptions::paganin>("paganin", "DELTA_OVER_BETA", "Retrieve the phase");
    number<scan, cleaning, &CleaningOptions::energy>("energy", "KEV", "For --paganin");
    number<scan, cleaning, &CleaningOptions::propagationDistance>("propagation-distance", "MM",
                                                                  "From the object to the detector, for --paganin");
}

void Table::addRunning() {
    constexpr auto output = &Request::output;
    under("Output", Scope::Files);
    file<output, &OutputOptions::path>("output", "FILE", "The volume: .tif, .h5, .npy, or folder/ for TIFF slices");
    under("Output", Scope::Result);
    add<output, &OutputOptions::type>(
        "dtype", "NAME", Kind::Word, [](const std::string& text) { return outputTypes.parse(text); },
        "float32 or uint16 [float32]");
    add<output, &OutputOptions::range>("range", "LO:HI", Kind::Pair, parsePair,
                                       "What 0 and 65535 stand for [the least and greatest value]");
    under("Output", Scope::Files);
    file<output, &OutputOptions::preview>("preview", "FILE.png", "A picture of the middle slice");
    file<output, &OutputOptions::report>("report", "FILE.html", "A page to judge the result by");
    flag<output, &OutputOptions::overwrite>("overwrite", "Replace files that exist");
    flag<output, &OutputOptions::resume>("resume", "Go on where the same command has stopped");

    under("Running", Scope::Running);
    add<&Request::device>("device", "NAME", Kind::Word, parseText,
                          "auto, cpu, cuda, or a list such as cuda:0,1 or cpu,cpu [auto]");
    add<&Request::threads>("threads", "N", Kind::Integer, parseInteger<int>, "How many threads to use [all cores]");
    add<&Request::memory>("memory", "SIZE", Kind::Bytes, parseBytes,
                          "The most to hold, as in 4G [half of what is available]");
    under("Running", Scope::Result);
    add<&Request::seed>("seed", "N", Kind::Integer, parseSeed, "Keys all random choices [0]");
    under("Running", Scope::Files);
    file<&Request::config>("config", "FILE", "TOML, keyed by the names of flags; flags win");
    file<output, &OutputOptions::saveConfig>("save-config", "FILE", "Save the values as they were resolved");

    under("Messages", Scope::Messages);
    flag<&Request::json>("json", "Print the result as one JSON object on stdout");
    level("quiet", LogLevel::Warning, "Only warnings and errors");
    level("verbose", LogLevel::Debug, "More detail");
}

} // namespace

Request::Request(const DenoiseOptions& options, const OutputOptions& to)
    : DenoiseOptions(options), task(Task::Denoise), output(to) {}

Request::Request(const ReconstructOptions& options, const OutputOptions& to)
    : DenoiseOptions{.model = options.model,
                     .filter = options.filter,
                     .scan = options.scan,
                     .geometry = options.geometry,
                     .device = options.device,
                     .threads = options.threads,
                     .memory = options.memory,
                     .communicator = options.communicator},
      task(Task::Reconstruct), method(options.method), iterations(options.iterations), weight(options.weight),
      bounds(options.bounds), output(to) {}

ReconstructOptions Request::reconstruction() const {
    return {method, filter.value_or(Filter::Ramp), scan, geometry, device, threads, iterations, weight, bounds, model,
            memory};
}

bool Setting::isFor(Task task) const {
    return task == Task::Info ? scope == Scope::Reading || scope == Scope::Messages || name == "config"
                              : only.value_or(task) == task;
}

const std::vector<Setting>& settings() {
    static const Table table;
    return table.rows;
}

void applyArguments(const Arguments& given, Task task, Request& request) {
    Arguments all = given;
    if (const auto file = given.find("config"); file != given.end()) {
        Arguments stored = readConfig(file->second.at(0), task);
        for (const auto& [one, other] : {std::pair{"steps", "time"}, {"quiet", "verbose"}})
            if (given.contains(one) || given.contains(other))
                std::erase_if(stored, [&](const auto& entry) { return entry.first == one || entry.first == other; });
        all.merge(stored);
    }
    if (all["quiet"] == Texts{"true"} && all["verbose"] == Texts{"true"})
        fail("--quiet excludes --verbose");
    if (task == Task::Reconstruct && all["method"].empty() && !all["model"].empty())
        request.method = Method::Learned;
    request.task = task;
    for (const Setting& setting : settings())
        for (const std::string& text : setting.isFor(task) ? all[setting.name] : Texts()) {
            try {
                setting.set(request, text);
            } catch (const InputError& error) {
                fail("--{}: {}", setting.name, error.what());
            }
        }
    request.overwrite |= request.output.overwrite;
}

Arguments argumentsOf(const Request& request) {
    Arguments arguments;
    for (const Setting& setting : settings())
        if (setting.isFor(request.task) && setting.scope <= Scope::Result)
            if (Texts texts = setting.get(request); !texts.empty())
                arguments[setting.name] = std::move(texts);
    return arguments;
}

Index parseWhole(const std::string& text) {
    return parseInteger<Index>(text);
}

std::uint64_t parseSeed(const std::string& text) {
    return parseInteger<std::uint64_t>(text);
}

double parseReal(const std::string& text) {
    const auto value = parseNumber(text);
    if (!value)
        fail("expected a number, got '{}'", text);
    return *value;
}

std::string parseText(const std::string& text) {
    if (text.empty() || text.find('\0') != std::string::npos)
        fail("is empty, or holds a null character");
    return text;
}

} // namespace elsa::detail
