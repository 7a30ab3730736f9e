#include "elsa/geometry/detail/Angles.h"

#include "elsa/core/detail/Text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace elsa::detail {
namespace {

/// Views that look the same way, and the gap to the next ones.
struct Direction {
    std::vector<Index> views;
    double gap = 0;
};

/// Angles count as equal within a tenth of the mean spacing, which allows for an encoder's jitter.
std::vector<Direction> directionsOf(const std::vector<double>& angles, double period) {
    const std::vector<Index> order = orderOf(angles, period);
    const auto count = std::ssize(order);
    const auto gapAfter = [&](Index i) {
        const double gap = folded(angles[order[(i + 1) % count]], period) - folded(angles[order[i % count]], period);
        return (i + 1) % count == 0 ? gap + period : gap;
    };
    Index widest = 0;
    for (Index i = 1; i < count; ++i)
        widest = gapAfter(i) > gapAfter(widest) ? i : widest;
    const double tolerance = std::max(0.1 * (period - gapAfter(widest)) / count, 1e-7);

    std::vector<Direction> directions(1);
    for (Index i = widest + 1; i <= widest + count; ++i) {
        if (directions.back().gap > tolerance)
            directions.emplace_back();
        directions.back().views.push_back(order[i % count]);
        directions.back().gap += gapAfter(i);
    }
    return directions;
}

} // namespace

void requireAngles(const std::vector<double>& angles, const std::string& owner) {
    if (angles.empty())
        fail("{}: has no angles, expected one for each view", owner);
    for (std::size_t view = 0; view < angles.size(); ++view)
        if (!std::isfinite(angles[view]))
            fail("{}: the angle of view {} is {}, expected finite angles", owner, view,
                 std::isnan(angles[view]) ? "NaN" : "infinite");
}

double folded(double angle, double period) {
    const double rest = std::fmod(angle, period);
    return rest < 0 ? std::fmod(rest + period, period) : rest;
}

std::vector<Index> orderOf(const std::vector<double>& angles, double period) {
    std::vector<Index> order(angles.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index view) { return folded(angles[view], period); });
    return order;
}

Arc arcOf(const std::vector<double>& angles, double period) {
    const std::vector<Direction> directions = directionsOf(angles, period);
    const double start = angles[directions.front().views.front()];
    return {start, folded(angles[directions.back().views.back()] - start, period)};
}

Coverage coverageOf(const std::vector<double>& angles, double period) {
    const std::vector<Direction> directions = directionsOf(angles, period);
    // A gap is a missing wedge if it is wide, both by itself and beside the others. Its edges would streak otherwise.
    const double widest = directions.back().gap;
    const double usual = (period - widest) / std::max<double>(directions.size() - 1.0, 1);
    const auto counted = [&](const Direction& direction) {
        return usual > 0 && direction.gap > std::max(8 * usual, pi / 12) ? usual : direction.gap;
    };
    Coverage coverage{std::vector<double>(angles.size()), {}};
    for (const Direction* before = &directions.back(); const Direction& direction : directions) {
        for (const Index view : direction.views)
            coverage.shares[view] = (counted(*before) + counted(direction)) / direction.views.size() / 2;
        before = &direction;
    }
    if (counted(directions.back()) < widest)
        coverage.arc = Arc{angles[directions.front().views.front()] - usual / 2, period - widest + usual};
    return coverage;
}

std::vector<double> viewWeights(const std::vector<double>& angles) {
    std::vector<double> weights = coverageOf(angles, pi).shares;
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights)
        weight *= pi / sum;
    return weights;
}

bool repeatsTurns(const std::vector<double>& angles) {
    double returns = 0;
    for (Direction& direction : directionsOf(angles, 2 * pi)) {
        std::ranges::sort(direction.views);
        for (std::size_t i = 1; i < direction.views.size(); ++i)
            returns += direction.views[i] > direction.views[i - 1] + 1 ? 1 : 0;
    }
    return returns >= 0.45 * angles.size();
}

} // namespace elsa::detail
