#pragma once

#include "elsa/elsa.h"
#include "elsa/pipeline/detail/Settings.h"

namespace elsa::cli {

/// A command line, parsed.
struct Call {
    std::string command;
    std::filesystem::path input;
    /// All commands take their output and their messages from it.
    detail::Request request;
    std::filesystem::path truth;
    SimulateOptions simulation;
    SelfTestOptions testing;
};

/// Nothing if it has printed the help or the version. Throws `InputError` for a wrong call.
std::optional<Call> parseFlags(int count, const char* const* arguments);

} // namespace elsa::cli
