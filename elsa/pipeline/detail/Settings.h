#pragma once

// The one table of a job's settings. Flags, the keys of a config file and Python's keywords all come from it.

#include "elsa/core/Log.h"
#include "elsa/io/ScanFile.h"
#include "elsa/pipeline/Options.h"

#include <map>

namespace elsa::detail {

enum class Task { Info, Reconstruct, Denoise };

/// All that a user can ask of a job.
struct Request : DenoiseOptions {
    explicit Request(Task asked) : task(asked) {}
    explicit Request(const DenoiseOptions& options, const OutputOptions& to = {});
    explicit Request(const ReconstructOptions& options, const OutputOptions& to = {});

    ReconstructOptions reconstruction() const;

    Task task;
    Method method = Method::Fbp;
    std::optional<Index> iterations;
    std::optional<double> weight;
    std::optional<std::pair<double, double>> bounds;
    ReadOptions reading;
    /// Without a path, the volume is kept in memory.
    OutputOptions output;
    std::filesystem::path config;
    bool json = false;
    LogLevel logLevel = LogLevel::Info;
};

struct Setting {
    enum class Kind { Flag, Integer, Number, NumberOrAuto, Word, Path, Paths, Interval, Pair, Angles, Air, Bytes };
    /// What it bears on. `Reading` and `Result` decide the volume's values.
    enum class Scope { Reading, Result, Files, Running, Messages };

    bool isFor(Task task) const;

    /// As the flag, without its dashes.
    std::string name;
    const char* heading;
    const char* valueName;
    const char* help;
    Kind kind;
    Scope scope;
    /// None: for both jobs.
    std::optional<Task> only;
    std::function<void(Request&, const std::string&)> set;
    /// Texts that `set` takes; none if it is not set.
    std::function<std::vector<std::string>(const Request&)> get;
};

const std::vector<Setting>& settings();

/// Texts by the name of their setting.
using Arguments = std::map<std::string, std::vector<std::string>>;

/// Sets the task, what the user has given, and for the rest what the config file among that holds.
void applyArguments(const Arguments& given, Task task, Request& request);

/// Those that decide the volume's values.
Arguments argumentsOf(const Request& request);

/// These check what they read, and name the line.
Arguments readConfig(const std::filesystem::path& path, Task task);
std::string configText(const Arguments& arguments);

// These throw an `InputError` that says what was expected.
Index parseWhole(const std::string& text);
std::uint64_t parseSeed(const std::string& text);
double parseReal(const std::string& text);
std::string parseText(const std::string& text);

} // namespace elsa::detail
