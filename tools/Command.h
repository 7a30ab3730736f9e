#pragma once

namespace elsa::cli {

/// The whole `elsa` command. It takes over the signals that stop a program, and returns the exit status.
int runCommand(int count, const char* const* arguments);

} // namespace elsa::cli
