#include "elsa/io/detail/Units.h"

#include "elsa/core/detail/Text.h"

#include <map>

namespace elsa::detail {

std::optional<double> millimetresIn(const std::string& unit) {
    // The micro sign and the Greek letter are different characters, and ImageJ escapes the first.
    static const std::map<std::string, double> prefixes{
        {"", 1e3},   {"c", 10},   {"centi", 10},     {"m", 1},        {"milli", 1}, {"u", 1e-3},
        {"µ", 1e-3}, {"μ", 1e-3}, {"\\u00b5", 1e-3}, {"micro", 1e-3}, {"n", 1e-6},  {"nano", 1e-6}};
    const std::string name = lowerCase(std::string(trimmed(unit)));
    if (name == "micron" || name == "microns")
        return 1e-3;
    for (const std::string_view metre : {"m", "meter", "meters", "metre", "metres"})
        if (name.ends_with(metre))
            if (const auto prefix = prefixes.find(name.substr(0, name.size() - metre.size())); prefix != prefixes.end())
                return prefix->second;
    return {};
}

} // namespace elsa::detail
