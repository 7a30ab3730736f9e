// The search goes from coarse to fine. At each blur, views are averaged over the angle within which nothing moves
// further than that blur, and extrapolated to directions that are exactly opposite. A scan over half a turn has one
// such pair, at its two ends.

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/CenterEvidence.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

using Profile = std::vector<double>;

/// Views and weights that give the projection at `angle`: a straight line through the views within `reach`, or
/// through the two nearest. Angles are counted along the scan's arc.
std::vector<std::pair<Index, double>> fitAt(const std::vector<double>& along, double angle, double reach) {
    std::vector<double> distances;
    distances.reserve(along.size());
    for (const double other : along)
        distances.push_back(std::abs(other - angle));
    std::ranges::sort(distances);
    const auto second = std::ranges::upper_bound(distances, distances[0] + 1e-4);
    reach = std::max(reach, second == distances.end() ? 0 : *second) + 1e-9;

    std::vector<std::pair<Index, double>> terms;
    double mean = 0;
    for (Index view = 0; view < std::ssize(along); ++view)
        if (std::abs(along[view] - angle) <= reach) {
            terms.emplace_back(view, along[view] - angle);
            mean += along[view] - angle;
        }
    mean /= terms.size();
    double spread = 1e-12;
    for (const auto& [view, offset] : terms)
        spread += (offset - mean) * (offset - mean);
    for (auto& [view, offset] : terms)
        offset = 1.0 / terms.size() - mean * (offset - mean) / spread;
    return terms;
}

/// Pairs of opposite profiles at one blur.
class Mirrors {
public:
    Mirrors(const DataContainer<float>& lines, const std::vector<double>& along, double length, double blur)
        : columns_(lines.shape(2)), blur_(blur) {
        const Index rows = lines.shape(1);
        const double reach = 4 * blur / columns_;
        const double overlap = length - pi;
        const Index seams = std::clamp<Index>(overlap / std::max(2 * reach, length / along.size()), 1, 24);
        profiles_.resize(2 * seams * rows);
        for (Index side = 0; side < 2 * seams; ++side) {
            const Index seam = side / 2;
            const auto terms = fitAt(along, overlap * (seam + 0.5) / seams + side % 2 * pi, reach);
            parallelFor(rows, [&](Range mine) {
                for (Index row = mine.begin; row < mine.end; ++row) {
                    Profile sum(columns_);
                    for (const auto& [view, weight] : terms)
                        for (Index i = 0; i < columns_; ++i)
                            sum[i] += weight * lines[(view * rows + row) * columns_ + i];
                    profiles_[2 * (seam * rows + row) + side % 2] = blurred(sum, blur);
                }
            });
        }
    }

    /// The best of the middle half, by the share of the profiles' variance in which they differ. Nothing if noise
    /// could agree as well.
    std::optional<double> search() const {
        std::pair best{std::numeric_limits<double>::infinity(), 0.0};
        for (Index twice = columns_ / 2 - 2; twice <= 3 * columns_ / 2; twice += std::max<Index>(blur_ / 2, 1)) {
            const Index first = std::max<Index>(twice - columns_ + 1, 0);
            const Index count = std::min(twice, columns_ - 1) - first + 1;
            double differences = 0;
            double variance = 0;
            for (std::size_t pair = 0; pair < profiles_.size(); pair += 2) {
                double sumA = 0, sumB = 0, squares = 0, products = 0;
                for (Index i = first; i < first + count; ++i) {
                    const double a = profiles_[pair][i];
                    const double b = profiles_[pair + 1][twice - i];
                    sumA += a;
                    sumB += b;
                    squares += a * a + b * b;
                    products += a * b;
                }
                variance += squares - (sumA * sumA + sumB * sumB) / count;
                differences += squares - 2 * products - (sumA - sumB) * (sumA - sumB) / count;
            }
            if (variance > 0)
                best = std::min(best, {differences / variance, twice / 2.0});
        }
        // Fisher's test of a correlation.
        const double overlap = 2 * std::min(best.second, columns_ - best.second);
        const double independent = profiles_.size() / 2.0 * overlap / (3.5 * blur_);
        const double correlation = std::clamp(1 - best.first, 0.0, 0.999999);
        return std::atanh(correlation) * std::sqrt(independent) > 4 ? std::optional(best.second) : std::nullopt;
    }

    /// The nearest minimum of the squared difference, if there is one within about the blur.
    std::optional<CenterEstimate> refine(double start) const {
        double center = start;
        for (int round = 0; round < 12 && std::abs(center - start) < 2 * blur_ + 1; ++round) {
            const double h = blur_ / 2;
            const double curvature = (slope(center + h).sum - slope(center - h).sum) / (2 * h);
            const Slope here = slope(center);
            if (curvature <= 0)
                return {};
            const double step = std::clamp(-here.sum / curvature, -h, h);
            center += step;
            if (std::abs(step) < 0.01 * blur_)
                return CenterEstimate{center, std::sqrt(here.squares) / curvature};
        }
        return {};
    }

private:
    /// The sum of independent parts, and of their squares, which at the minimum estimates its variance.
    struct Slope {
        double sum = 0;
        double squares = 0;
    };

    /// Of the squared difference, by the centre.
    Slope slope(double center) const {
        Slope result;
        const auto half = static_cast<Index>(std::min(center, columns_ - 1 - center) - 1.5 - blur_);
        const auto part = static_cast<Index>(6 * blur_);
        for (std::size_t pair = 0; pair < profiles_.size() && half > 0; pair += 2) {
            const auto at = [&](std::size_t side, double offset) {
                const double position = side == 0 ? center + offset : center - offset;
                const auto i = static_cast<Index>(position);
                return std::lerp(profiles_[pair + side][i], profiles_[pair + side][i + 1], position - i);
            };
            // The beam may have dimmed between the two.
            double shift = 0;
            for (Index s = -half; s <= half; ++s)
                shift += (at(0, s) - at(1, s)) / (2 * half + 1);
            for (Index first = -half; first <= half; first += part) {
                double sum = 0;
                for (Index s = first; s < std::min(first + part, half + 1); ++s)
                    sum += (at(0, s) - at(1, s) - shift) * (at(0, s + 1) + at(1, s + 1) - at(0, s - 1) - at(1, s - 1));
                result.sum += sum;
                result.squares += sum * sum;
            }
        }
        return result;
    }

    Index columns_;
    double blur_;
    std::vector<Profile> profiles_;
};

} // namespace

Profile blurred(const Profile& profile, double blur) {
    const auto radius = static_cast<Index>(3 * blur);
    const Index size = std::ssize(profile);
    Profile result(size);
    for (Index k = -radius; k <= radius; ++k) {
        const double tap = std::exp(-0.5 * k * k / (blur * blur)) / blur;
        for (Index i = 0; i < size; ++i)
            result[i] += tap * profile[std::clamp<Index>(i + k, 0, size - 1)];
    }
    return result;
}

std::optional<CenterEstimate> centerFromMirror(const DataContainer<float>& lines, const std::vector<double>& angles) {
    const Index columns = lines.shape(2);
    const Arc arc = arcOf(angles, 2 * pi);
    const double missing = pi - arc.length;
    if (columns < 16 || angles.size() < 4 || missing > pi / 6)
        return {};
    std::vector<double> along;
    along.reserve(angles.size());
    for (const double angle : angles)
        along.push_back(folded(angle - arc.start + 1e-9, 2 * pi));

    std::optional<double> center;
    std::optional<CenterEstimate> best;
    double least = INFINITY;
    for (double blur = std::max(columns / 48.0, 1.5); blur >= 0.7; blur /= 2) { // NOLINT(*-float-loop-counter)
        throwIfInterrupted();
        const Mirrors mirrors(lines, along, arc.length, blur);
        center = center ? center : mirrors.search();
        const auto estimate = center ? mirrors.refine(*center) : std::nullopt;
        if (!estimate)
            break;
        debug("centre from opposite views at a blur of {:.1f}: {:.2f} +- {:.2f}", blur, estimate->center,
              estimate->uncertainty);
        center = estimate->center;
        // A finer blur extrapolates over a smaller angle, so it wins unless noise costs it clearly more.
        least = std::min(least, estimate->uncertainty);
        if (estimate->uncertainty <= 1.5 * least)
            best = estimate;
    }
    return best;
}

} // namespace elsa::detail
