#include "elsa/io/detail/AngleLists.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Names.h"
#include "elsa/geometry/detail/Angles.h"

#include <fstream>

namespace elsa {

AngleUnit parseAngleUnit(const std::string& name) {
    return detail::Names<AngleUnit, 2>{"angle unit", {"deg", "rad"}}.parse(name);
}

namespace detail {
namespace {

std::vector<double> readAngleFile(const std::string& path) {
    requireReadable(path);
    std::ifstream file(path);
    std::vector<double> angles;
    Index number = 0;
    for (std::string line; std::getline(file, line);) {
        if (++number == 1 && line.starts_with("\xef\xbb\xbf"))
            line.erase(0, 3);
        const std::string_view text = trimmed(std::string_view(line).substr(0, line.find('#')));
        if (const auto angle = parseNumber(text))
            angles.push_back(*angle);
        else if (!text.empty())
            fail<FileError>("{}: line {} is '{:.40}', expected one angle on each line", path, number, text);
    }
    return angles;
}

std::optional<AngleUnit> statedUnit(const std::string& text) {
    const std::string unit = lowerCase(std::string(trimmed(text)));
    if (unit.starts_with("deg") || unit == "°")
        return AngleUnit::Degrees;
    return unit.starts_with("rad") ? std::optional(AngleUnit::Radians) : std::nullopt;
}

AngleUnit guessedUnit(const std::vector<double>& angles, const std::string& owner) {
    const auto [lowest, highest] = std::ranges::minmax(angles);
    const double span = highest - lowest;
    if (span > 2 * pi + 0.1 && span < 90)
        fail("{}: the angles span {:.4g} and state no unit; give it with --angle-unit deg or rad", owner, span);
    info("{}: the angles span {:.4g} and state no unit, so they are taken as {}", owner, span,
         span < 90 ? "radians" : "degrees");
    return span < 90 ? AngleUnit::Radians : AngleUnit::Degrees;
}

} // namespace

AngleList givenAngles(const std::string& text, Index views) {
    const std::size_t colon = text.find(':');
    const auto first = parseNumber(std::string_view(text).substr(0, colon));
    const auto last = colon == std::string::npos ? std::nullopt : parseNumber(std::string_view(text).substr(colon + 1));
    if (!first || !last)
        return {readAngleFile(text)};
    std::vector<double> angles(views);
    for (Index view = 0; view < views; ++view)
        angles[view] = *first + (*last - *first) * view / std::max<Index>(views - 1, 1);
    return {angles};
}

std::vector<double> resolveAngles(AngleList angles, const ReadOptions& options, const std::string& owner) {
    requireAngles(angles.values, owner);
    const auto stated = statedUnit(angles.unit);
    if (stated && options.angleUnit && stated != options.angleUnit)
        warn("{}: --angle-unit overrides the unit '{}' that the file states", owner, angles.unit);
    const AngleUnit unit = options.angleUnit ? *options.angleUnit
                           : stated          ? *stated
                                             : guessedUnit(angles.values, owner);
    for (double& angle : angles.values)
        angle *= (unit == AngleUnit::Degrees ? pi / 180 : 1) * (options.reverseAngles ? -1 : 1);
    return angles.values;
}

} // namespace detail
} // namespace elsa
