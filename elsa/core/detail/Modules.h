#pragma once

// Libraries of ours that are opened on first use, so that the program starts without what they link.

#include <filesystem>

namespace elsa::detail {

/// Where the module with this file name lies, if it was built: beside this library.
std::filesystem::path modulePath(const char* name);

} // namespace elsa::detail
