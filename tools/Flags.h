#pragma once

#include "elsa/elsa.h"

namespace elsa::cli {

/// A command line, parsed.
struct Call {
    std::string command;
    std::filesystem::path input;
    ReadOptions reading;
    OutputOptions output;
    std::filesystem::path truth;
    SimulateOptions simulation;
    ReconstructOptions reconstruction;
    DenoiseOptions denoising;
    SelfTestOptions testing;
    LogLevel logLevel = LogLevel::Info;
    bool json = false;
};

/// Nothing if it has printed the help or the version. Throws `InputError` for a wrong call.
std::optional<Call> parseFlags(int count, const char* const* arguments);

} // namespace elsa::cli
