// A ring is a detector pixel that is off in every view. Sorting the values of each column, as Vo, Atwood and
// Drakopoulos (2018) do, leaves profiles across the detector in which the object is smooth and the pixel stands out.
// Here the profiles are means over many ranks, and only what is told from the object is subtracted. So a value's change
// hardly depends on the noise of any one view, and a scan without rings stays as it is.

#include "elsa/preprocess/detail/Rings.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/preprocess/detail/Statistics.h"

#include <Eigen/SparseCholesky>

#include <array>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;
using Profile = std::vector<double>;

constexpr Index reach = 4;

Profile operator-(Profile a, const Profile& b) {
    std::ranges::transform(a, b, a.begin(), std::minus());
    return a;
}

Profile differences(Profile values, int order, std::size_t step = 1) {
    for (; order > 0; --order) {
        for (std::size_t i = 0; i + step < values.size(); ++i)
            values[i] = values[i + step] - values[i];
        values.resize(values.size() - std::min(step, values.size()));
    }
    return values;
}

/// The values around a place, mirrored at the ends.
template <std::size_t Size>
std::array<double, Size> around(const Profile& values, Index middle) {
    std::array<double, Size> window{};
    const Index last = std::ssize(values) - 1;
    for (Index i = 0; i < Index{Size}; ++i)
        window[i] = values[last - std::abs(last - std::abs(middle + i - Index{Size / 2}))];
    return window;
}

/// The deviation of the small offsets that all pixels have.
double graininess(const Profile& profile) {
    const auto [lowest, highest] = std::ranges::minmax(profile);
    return robustDeviation(differences(profile, 4)) / std::sqrt(70) + 1e-6 * (highest - lowest) + 1e-30;
}

/// Sharp steps up and down again by the same height. The object's edges take more than one pixel, or do not return.
Profile wideStripes(const Profile& profile, double grain) {
    const Profile steps = differences(profile, 1);
    const Index count = std::ssize(steps);
    Profile jumps(count), sizes(count);
    for (Index i = 0; i < count; ++i) {
        jumps[i] = steps[i] - medianOf(around<7>(steps, i));
        sizes[i] = std::abs(jumps[i]);
    }
    std::vector<Index> edges;
    for (Index i = 0; i < count; ++i)
        if (const auto near = around<3>(sizes, i); sizes[i] > 7 * std::max(medianOf(around<11>(sizes, i)), grain) &&
                                                   std::max(near[0], near[2]) < 0.35 * sizes[i] + 2 * grain)
            edges.push_back(i);
    Profile stripes(profile.size());
    for (auto start = edges.begin(); start != edges.end(); ++start) {
        const auto end = std::find_if(start + 1, edges.end(), [&](Index i) {
            return i - *start <= std::max<Index>(count / 10, 12) &&
                   std::abs(jumps[*start] + jumps[i]) < 0.125 * std::abs(jumps[*start] - jumps[i]) + 3 * grain;
        });
        if (end == edges.end())
            continue;
        for (Index i = *start + 1; i <= *end; ++i)
            stripes[i] = std::lerp(jumps[*start], -jumps[*end], (i - *start - 0.5) / (*end - *start));
        start = end;
    }
    return stripes;
}

/// How far each value lies from the line that Siegel's repeated median fits around it; 0 unless that is `factor` times
/// as far as its neighbours do.
Profile outliers(const Profile& profile, double grain, double factor) {
    constexpr Index size = 2 * reach + 1;
    Profile result(profile.size());
    for (Index x = 0; x < std::ssize(profile); ++x) {
        auto window = around<size>(profile, x);
        std::array<double, size> slopes{};
        for (Index i = 0; i < size; ++i) {
            std::array<double, size - 1> others{};
            for (Index j = 1; j < size; ++j)
                others[j - 1] = (window[(i + j) % size] - window[i]) / static_cast<double>((i + j) % size - i);
            std::ranges::sort(others);
            slopes[i] = (others[reach - 1] + others[reach]) / 2;
        }
        const double slope = medianOf(slopes);
        for (Index i = 0; i < size; ++i)
            window[i] -= slope * static_cast<double>(i - reach);
        const double level = medianOf(std::array(window));
        const double own = window[reach] - level;
        for (double& value : window)
            value = std::abs(value - level);
        std::ranges::sort(window);
        result[x] = std::abs(own) > factor * std::max(window[reach + 1], grain) ? own : 0;
    }
    return result;
}

/// Splits a profile into offsets that are independent from pixel to pixel, and a curve that bends little but for a few
/// sharp corners. It solves for the most probable offsets by reweighted least squares.
Profile stripesIn(const Profile& whole) {
    const Index size = std::ssize(whole);
    const Profile wide = wideStripes(whole, graininess(whole));
    const Profile profile = whole - wide;
    const Profile strong = outliers(profile, graininess(whole), 4);
    const Profile calm = profile - strong;
    const double variance = std::pow(graininess(calm), 2);

    // How much the object bends follows from means of four pixels, in which the offsets weigh less.
    Profile means(size - 3);
    for (Index x = 0; x < size - 3; ++x)
        means[x] = (calm[x] + calm[x + 1] + calm[x + 2] + calm[x + 3]) / 4;
    const double bending =
        std::max(std::pow(robustDeviation(differences(means, 2, 4)), 2) / variance - 1.5, 0.15) / 17.6;

    Eigen::SparseMatrix<double> bend(size - 2, size);
    bend.reserve(Eigen::VectorXi::Constant(size, 3));
    Eigen::SparseMatrix<double> prior(size, size);
    prior.setIdentity();
    for (Index x = 0; x < size; ++x) {
        prior.coeffRef(x, x) = strong[x] != 0 ? 1e-4 : 1;
        for (Index i = 0; i < 3 && x + 2 < size; ++i)
            bend.insert(x, x + i) = i == 1 ? -2 : 1;
    }
    const Eigen::VectorXd bends = bend * Eigen::Map<const Eigen::VectorXd>(profile.data(), size);
    Eigen::VectorXd weights = Eigen::VectorXd::Constant(size - 2, 1 / (bending + 2));
    Eigen::VectorXd offsets;
    for (int round = 0; round < 6; ++round) {
        const Eigen::SparseMatrix<double> weighted = bend.transpose() * weights.asDiagonal();
        offsets = Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>, Eigen::Lower, Eigen::NaturalOrdering<int>>(
                      prior + weighted * bend)
                      .solve(weighted * bends);
        weights = (bending + 0.5 * (bends - bend * offsets).array().square() / variance).inverse();
    }
    Profile stripes = wide;
    std::ranges::transform(stripes, offsets, stripes.begin(), std::plus());
    return stripes;
}

/// One row as (column, view).
std::vector<float> columnsOf(const Array& lines, Index row) {
    const Index views = lines.shape(0);
    const Index columns = lines.shape(2);
    std::vector<float> values(columns * views);
    for (Index view = 0; view < views; ++view) {
        const float* line = &lines(view, row, 0);
        for (Index x = 0; x < columns; ++x)
            values[x * views + view] = line[x];
    }
    return values;
}

/// Adds up the typical step from each column to the next: the mean of the middle half of the ranks. An edge of the
/// object passes a column in few views, and drops out.
Profile typicalProfile(const Array& lines, Index row) {
    const Index views = lines.shape(0);
    const std::vector<float> values = columnsOf(lines, row);
    Profile profile(lines.shape(2));
    std::vector<float> steps(views);
    const auto first = steps.begin() + views / 4;
    const auto last = steps.end() - views / 4;
    for (Index x = 1; x < std::ssize(profile); ++x) {
        std::transform(&values[x * views], &values[x * views] + views, &values[(x - 1) * views], steps.begin(),
                       std::minus());
        std::nth_element(steps.begin(), first, steps.end());
        std::nth_element(first, last, steps.end());
        profile[x] = profile[x - 1] + std::accumulate(first, last, 0.0) / static_cast<double>(last - first);
    }
    return profile - Profile(profile.size(), meanOf(profile));
}

/// A pixel that responds more or less steeply than its neighbours has its upper and lower ranks further apart, or
/// closer.
void levelResponses(Array& lines, Index row) {
    const Index views = lines.shape(0);
    const Index half = views / 2;
    std::vector<float> ranked = columnsOf(lines, row);
    Profile spreads(lines.shape(2)), middles(lines.shape(2));
    for (Index x = 0; x < lines.shape(2); ++x) {
        float* column = &ranked[x * views];
        std::nth_element(column, column + half, column + views);
        middles[x] = column[half];
        spreads[x] = (std::accumulate(column + views - half, column + views, 0.0) -
                      std::accumulate(column, column + half, 0.0)) /
                     half;
    }
    const Profile excess = outliers(spreads, graininess(spreads), 4);
    for (Index x = 0; x < lines.shape(2); ++x) {
        const double factor = 1 - excess[x] / spreads[x];
        for (Index view = 0; view < views && excess[x] != 0 && factor > 0.5 && factor < 2; ++view)
            lines(view, row, x) = static_cast<float>(std::lerp<double>(middles[x], lines(view, row, x), factor));
    }
}

} // namespace

void removeRings(Array& lines, Range rows) {
    const Index count = lines.shape(1);
    const Index columns = lines.shape(2);
    if (columns < 4 * reach || lines.shape(0) < 16)
        return;
    std::vector<Profile> profiles(count);
    parallelFor(count, [&](Range mine) {
        for (Index row = mine.begin; row < mine.end; ++row) {
            throwIfInterrupted();
            levelResponses(lines, row);
            profiles[row] = typicalProfile(lines, row);
        }
    });
    parallelFor(rows.size(), [&](Range mine) {
        for (Index row = rows.begin + mine.begin; row < rows.begin + mine.end; ++row) {
            // Adjacent rows share the object's edges, behind which a row's own stripes would hide.
            const Range near{std::max<Index>(row - ringHalo, 0), std::min(row + ringHalo + 1, count)};
            Profile shared = profiles[row];
            for (Index x = 0; x < columns && near.size() >= 3; ++x) {
                Profile values;
                for (Index other = near.begin; other < near.end; ++other)
                    values.push_back(profiles[other][x]);
                shared[x] = medianOf(values);
            }
            const Profile common = stripesIn(shared);
            const Profile own = near.size() >= 3 ? stripesIn(profiles[row] - shared) : Profile(columns);
            for (Index view = 0; view < lines.shape(0); ++view) {
                float* line = &lines(view, row, 0);
                for (Index x = 0; x < columns; ++x)
                    line[x] -= static_cast<float>(common[x] + own[x]);
            }
        }
    });
}

} // namespace elsa::detail
