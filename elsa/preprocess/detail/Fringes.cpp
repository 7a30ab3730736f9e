#include "elsa/preprocess/detail/Fringes.h"

#include "elsa/preprocess/detail/Statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace elsa::detail {

bool showsFringes(const DataContainer<float>& lines) {
    // A fringe is looked for in so many pixels before the object, against so many before those.
    constexpr Index reach = 6, plain = 4;
    const Index columns = lines.shape(2), ends = 2 * lines.size() / columns;
    if (columns < 2 * (reach + plain))
        return false;
    // Each line has two ends, and a pixel counts inwards from one.
    const auto at = [&](Index end, Index i) { return lines[end / 2 * columns + (end % 2 == 0 ? i : columns - 1 - i)]; };
    std::vector<float> steps(ends);
    for (Index end = 0; end < ends; ++end)
        steps[end] = at(end, plain - 1) - at(end, 0);
    const double noise = robustDeviation(steps) / std::numbers::sqrt2;

    std::array<double, reach> rises{};
    double edges = 0;
    for (Index end = 0; end < ends; ++end) {
        const auto levelFrom = [&](Index first) {
            double sum = 0;
            for (Index i = first; i < first + plain; ++i)
                sum += at(end, i);
            return sum / plain;
        };
        const double air = levelFrom(0);
        Index edge = 0;
        while (edge < columns && at(end, edge) <= air + 5 * noise)
            ++edge;
        if (std::abs(air) > 5 * noise || edge < reach + plain || edge == columns)
            continue;
        ++edges;
        for (Index i = 0; i < reach; ++i)
            rises[i] += at(end, edge - reach + i) - levelFrom(edge - reach - plain);
    }
    // By half the noise of a pixel, and far beyond that of the mean.
    return edges > 0 && std::ranges::min(rises) / edges < -noise * std::max(0.5, 7 / std::sqrt(edges));
}

} // namespace elsa::detail
