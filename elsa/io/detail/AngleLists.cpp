#include "elsa/io/detail/AngleLists.h"

#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Names.h"
#include "elsa/core/detail/OpenFile.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/io/detail/Formats.h"
#include "elsa/io/detail/Npy.h"

#include <cmath>

namespace elsa {

AngleUnit parseAngleUnit(const std::string& name) {
    return detail::Names<AngleUnit, 2>{"angle unit", {"deg", "rad"}}.parse(name);
}

namespace detail {
namespace {

/// The stage stands still for flats and darks, so a list of all frames repeats an angle for each of them.
void dropRepeats(std::vector<double>& angles, Index views, const std::string& owner) {
    const auto [lowest, highest] = std::ranges::minmax(angles);
    std::vector<double> moving = angles;
    const auto same = [tolerance = 0.02 * (highest - lowest) / views](double a, double b) {
        return std::abs(a - b) <= tolerance;
    };
    moving.erase(std::ranges::unique(moving, same).begin(), moving.end());
    if (std::ssize(moving) != views)
        return;
    warn("{}: lists {} angles for {} projections; the {} that repeat the one before are taken to belong to flats and "
         "darks, and are left out",
         owner, angles.size(), views, angles.size() - views);
    angles = moving;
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
    assume("{}: the angles span {:.4g} and state no unit, so they are taken as {}", owner, span,
           span < 90 ? "radians" : "degrees");
    return span < 90 ? AngleUnit::Radians : AngleUnit::Degrees;
}

} // namespace

AngleList readAngleFile(const std::filesystem::path& path) {
    if (endingOf(path) == ".npy")
        return {npyNumbers(path, maxViews)};
    return parseAngleTable(readText(path, 1 << 28), path.string());
}

AngleList givenAngles(const std::string& text, Index views) {
    const std::size_t colon = text.find(':');
    const auto first = parseNumber(std::string_view(text).substr(0, colon));
    const auto last = colon == std::string::npos ? std::nullopt : parseNumber(std::string_view(text).substr(colon + 1));
    if (!first || !last)
        return readAngleFile(text);
    std::vector<double> angles(views);
    for (Index view = 0; view < views; ++view)
        angles[view] = *first + (*last - *first) * view / std::max<Index>(views - 1, 1);
    return {angles};
}

std::vector<double> resolveAngles(AngleList angles, Index views, const ReadOptions& options, const std::string& owner) {
    requireAngles(angles.values, owner);
    if (std::ssize(angles.values) > views && views > 0)
        dropRepeats(angles.values, views, owner);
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
