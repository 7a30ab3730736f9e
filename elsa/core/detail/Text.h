#pragma once

#include "elsa/core/Error.h"

#include <fmt/base.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace elsa::detail {

std::string formatErased(fmt::string_view pattern, fmt::format_args arguments);

/// `fmt::format`, without the compile time of its header.
template <class... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... arguments) {
    return formatErased(pattern, fmt::make_format_args(arguments...));
}

template <class E = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
    throw E(formatErased(pattern, fmt::make_format_args(arguments...)));
}

/// Returns an argument that lies in [low, high]. Anything else, NaN too, is refused by name.
double requireWithin(std::string_view what, double value, double low, double high);

/// Between any line ends, and without a byte-order mark.
std::vector<std::string> linesOf(std::string_view text);
/// Without white space at its ends.
std::string_view trimmed(std::string_view text);
std::string lowerCase(std::string text);
/// Names from files must not reach a terminal as commands, so this replaces control characters but line ends.
std::string printable(std::string text);

/// The number that the whole text spells, in any locale.
std::optional<double> parseNumber(std::string_view text);

/// "1.5 GiB"
std::string formatBytes(double bytes);

/// "12 s", "3 min 20 s", "2 h 05 min"
std::string formatDuration(double seconds);

} // namespace elsa::detail
