#pragma once

// For a host such as Python, which has its own signals and its own idea of a terminal.

#include <string>

namespace elsa::detail {

/// `throwIfInterrupted` also calls this, from any thread, and it may throw. Null removes it.
void setInterruptHook(void (*hook)());

/// Takes the place of `showStatusLine`. Null removes it.
void setStatusLineHook(bool (*hook)(const std::string& text));

} // namespace elsa::detail
