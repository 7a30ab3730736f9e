#include "elsa/preprocess/detail/Findings.h"

#include <cmath>

namespace elsa::detail {

Findings& operator+=(Findings& findings, const Findings& more) {
    for (const auto& [name, value] : more.values())
        findings.set(name, value);
    return findings;
}

std::optional<double> numberIn(const Findings& findings, const std::string& name) {
    return findings.contains(name) ? std::optional(findings.number(name)) : std::nullopt;
}

std::vector<double> flattened(const Points& points) {
    std::vector<double> values;
    for (const auto& [x, y] : points)
        if (std::isfinite(y))
            values.insert(values.end(), {x, y});
    return values;
}

Points pointsIn(const Findings& findings, const std::string& name) {
    const std::vector<double> values = findings.contains(name) ? findings.numbers(name) : std::vector<double>();
    Points points;
    for (std::size_t i = 0; i + 1 < values.size(); i += 2)
        points.emplace_back(values[i], values[i + 1]);
    return points;
}

} // namespace elsa::detail
