#include "elsa/core/detail/Text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace elsa::detail {

std::string formatErased(fmt::string_view pattern, fmt::format_args arguments) {
    return fmt::vformat(pattern, arguments);
}

double requireWithin(std::string_view what, double value, double low, double high) {
    if (std::isnan(value) || value < low || value > high)
        fail("{} must lie between {:g} and {:g}, got {:g}", what, low, high, value);
    return value;
}

std::vector<std::string> linesOf(std::string_view text) {
    std::vector<std::string> lines;
    for (text.remove_prefix(text.starts_with("\ufeff") ? 3 : 0); !text.empty();) {
        text.remove_prefix(lines.emplace_back(text.substr(0, text.find_first_of("\r\n"))).size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
    }
    return lines;
}

std::string_view trimmed(std::string_view text) {
    constexpr const char* space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string lowerCase(std::string text) {
    for (char& c : text)
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return text;
}

std::string printable(std::string text) {
    for (char& c : text)
        if ((static_cast<unsigned char>(c) < 0x20 && c != '\n') || c == 0x7f)
            c = '?';
    return text;
}

std::optional<double> parseNumber(std::string_view text) {
    text = trimmed(text);
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string formatBytes(double bytes) {
    if (bytes < 1024)
        return fmt::format("{:.0f} B", bytes);
    for (const char* unit : {"KiB", "MiB", "GiB"})
        if (bytes /= 1024; bytes < 1024)
            return fmt::format("{:.1f} {}", bytes, unit);
    return fmt::format("{:.1f} TiB", bytes / 1024);
}

std::string formatDuration(double seconds) {
    if (seconds < 9.95)
        return fmt::format("{:.1f} s", seconds);
    const long long whole = std::llround(std::min(seconds, 1e12));
    if (whole < 100)
        return fmt::format("{} s", whole);
    if (whole < 3600)
        return fmt::format("{} min {:02} s", whole / 60, whole % 60);
    return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

} // namespace elsa::detail
