#include "elsa/preprocess/detail/CenterEvidence.h"

#include "elsa/preprocess/detail/Statistics.h"
#include "elsa/projectors/Fbp.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace elsa::detail {
namespace {

constexpr Index patches = 8;

/// A few rows, blurred along the detector, which blurs their slices alike.
DataContainer<float> blurredRows(const DataContainer<float>& lines, double blur) {
    const Index count = std::min<Index>(lines.shape(1), 4);
    const Index columns = lines.shape(2);
    DataContainer<float> result({lines.shape(0), count, columns});
    for (Index view = 0; view < lines.shape(0); ++view)
        for (Index i = 0; i < count; ++i) {
            const float* row = &lines(view, (2 * i + 1) * lines.shape(1) / (2 * count), 0);
            std::ranges::copy(blurred({row, row + columns}, blur), &result(view, i, 0));
        }
    return result;
}

/// The gradient's fourth power inside the detector's circle, by patch. A wrong centre keeps the energy of an edge, its
/// second power, but spreads it along an arc.
std::vector<double> sharpness(const DataContainer<float>& slices) {
    const Index size = slices.shape(1);
    std::vector<double> sums(patches * patches);
    for (Index z = 0; z < slices.shape(0); ++z)
        for (Index y = 1; y + 1 < size; ++y)
            for (Index x = 1; x + 1 < size; ++x) {
                const float* at = &slices[(z * size + y) * size + x];
                const double dx = at[1] - at[-1];
                const double dy = at[size] - at[-size];
                if (std::pow(x - size / 2.0, 2) + std::pow(y - size / 2.0, 2) < 0.2 * size * size)
                    sums[y * patches / size * patches + x * patches / size] += std::pow(dx * dx + dy * dy, 2);
            }
    return sums;
}

} // namespace

std::optional<CenterEstimate> centerFromSharpness(const DataContainer<float>& lines, const std::vector<double>& angles,
                                                  const CenterEstimate& start) {
    // Whole columns apart, so that interpolation smooths the noise of all candidates alike.
    const Index columns = lines.shape(2);
    const double step = std::ceil(std::min(start.uncertainty / 2, columns / 64.0));
    const DataContainer<float> rows = blurredRows(lines, 1.5 * step);
    const Index size = std::min<Index>(columns, 1024);
    constexpr Index reach = 5;
    std::vector<std::vector<double>> scores;
    std::vector<double> totals;
    for (Index i = -reach; i <= reach; ++i) {
        const ParallelBeam beam(angles, columns, {.center = start.center + i * step});
        scores.push_back(sharpness(fbp(Projector(beam, {rows.shape(1), size, size}, {.device = "cpu"}), rows)));
        totals.push_back(std::accumulate(scores.back().begin(), scores.back().end(), 0.0));
    }

    const Index best = std::ranges::max_element(totals) - totals.begin();
    if (best == 0 || best == 2 * reach)
        return {};
    // Noise has peaks too, but they hardly rise above the patches' disagreement.
    std::vector<double> rises(patches * patches);
    for (Index patch = 0; patch < patches * patches; ++patch)
        rises[patch] = scores[best][patch] - (scores.front()[patch] + scores.back()[patch]) / 2;
    const double doubt = std::max(4 * varianceOf(rises) / rises.size() / std::pow(meanOf(rises), 2), 1.0);
    const double curvature = 2 * totals[best] - totals[best - 1] - totals[best + 1];
    const double shift = (totals[best + 1] - totals[best - 1]) / 2 / curvature;
    // How far the patches disagree about the slope at the peak.
    double squares = 0;
    for (Index patch = 0; patch < patches * patches; ++patch) {
        const double before = scores[best - 1][patch];
        const double after = scores[best + 1][patch];
        squares += std::pow((after - before) / 2 - shift * (2 * scores[best][patch] - before - after), 2);
    }
    return CenterEstimate{start.center + (best - reach + shift) * step, doubt * step * std::sqrt(squares) / curvature};
}

} // namespace elsa::detail
