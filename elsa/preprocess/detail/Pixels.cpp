#include "elsa/preprocess/detail/Pixels.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/preprocess/detail/Statistics.h"

#include <limits>
#include <mutex>
#include <span>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

constexpr Index probeCount = 16;

/// The mean of each pixel's finite values; NaN if it has none. With `zingers`, a value far above the others is left
/// out.
std::vector<float> meanFrame(const Frames& frames, Range rows, Index step, Index pixels, double otherwise,
                             bool zingers) {
    std::vector<float> means(pixels, otherwise);
    if (frames.count() == 0)
        return means;
    struct Sums {
        double values = 0, squares = 0;
        float count = 0, highest = -std::numeric_limits<float>::infinity();
    };
    std::vector<Sums> sums(pixels);
    const Index atOnce = std::max((1 << 20) / pixels, frames.storage().frames);
    for (Index first = 0; first < frames.count(); first += atOnce) {
        const Array values = frames.read({first, std::min(first + atOnce, frames.count())}, rows, step);
        for (const float* frame = values.begin(); frame != values.end(); frame += pixels)
            for (Index i = 0; i < pixels; ++i)
                if (const double value = frame[i]; std::isfinite(value))
                    sums[i] = {sums[i].values + value, sums[i].squares + value * value, sums[i].count + 1,
                               std::max(sums[i].highest, frame[i])};
    }
    std::ranges::transform(sums, means.begin(), [&](const Sums& all) {
        const double highest = all.highest;
        const double others = (all.values - highest) / (all.count - 1);
        const double variance = (all.squares - highest * highest) / (all.count - 1) - others * others;
        const bool outlier = zingers && all.count >= 3 && std::pow(highest - others, 2) > 100 * variance;
        return outlier ? others : all.values / all.count;
    });
    return means;
}

/// Calls `work` for each run of places that pass the test.
template <class Test, class Work>
void forEachRun(Index size, const Test& test, const Work& work) {
    for (Index begin = 0; begin < size; ++begin) {
        Index end = begin;
        while (end < size && test(end))
            ++end;
        if (end > begin)
            work(Range{begin, end});
        begin = end;
    }
}

/// Draws straight lines across the values that are not finite.
void fillGaps(std::span<float> row, float otherwise) {
    const Index size = std::ssize(row);
    forEachRun(
        size, [&](Index i) { return !std::isfinite(row[i]); },
        [&](Range gap) {
            const float left = gap.begin > 0 ? row[gap.begin - 1] : gap.end < size ? row[gap.end] : otherwise;
            const float right = gap.end < size ? row[gap.end] : left;
            for (Index i = gap.begin; i < gap.end; ++i)
                row[i] =
                    std::lerp(left, right, static_cast<float>(i - gap.begin + 1) / static_cast<float>(gap.size() + 1));
        });
}

/// Half a count, or a tiny share of the beam for values that are not in counts.
float floorFor(std::span<const float> beam) {
    double sum = 0;
    for (const float value : beam)
        sum += value > 0 && std::isfinite(value) ? value : 0;
    const double mean = sum / static_cast<double>(beam.size());
    return mean >= 2 ? 0.5F : static_cast<float>(1e-4 * mean);
}

/// A zinger stands far above the third brightest of its eight neighbours, measured by the noise and by how much they
/// differ. The root of the transmission has the same noise everywhere.
void removeZingers(float* frame, Index rows, Index columns, bool attenuation, std::vector<Repairs>& repairs) {
    std::vector<float> bright(rows * columns);
    std::transform(frame, frame + bright.size(), bright.begin(),
                   [&](float value) { return attenuation ? -value : std::sqrt(value); });
    std::vector<float> bends(std::max<Index>(columns - 2, 0));
    for (Index y = 0; y < rows && columns >= 5; ++y) {
        const float* row = &bright[y * columns];
        for (Index x = 0; x + 2 < columns; ++x)
            bends[x] = row[x] - 2 * row[x + 1] + row[x + 2];
        const auto [darkest, brightest] = std::ranges::minmax(std::span(row, columns));
        // An edge row has fewer neighbours to show a fine detail of the object as one.
        const float contrast = rows > 1 && (y == 0 || y == rows - 1) ? 0.1F : 0.05F;
        const float least =
            std::max(5 * robustDeviation(bends) / std::sqrt(6.0F),
                     contrast * (attenuation ? brightest - darkest : medianOf(std::vector(row, row + columns))));
        for (Index x = 0; x < columns; ++x) {
            // Beyond the frame's edge, pixels along the row stand in.
            const auto at = [&](Index down, Index right) {
                const bool inside = y + down >= 0 && y + down < rows;
                const Index along = inside ? right : right == 0 ? 2 * down : right * (down < 0 && rows == 1 ? 2 : 1);
                const Index column = x + along >= 0 && x + along < columns ? x + along : x - along;
                return row[(inside ? down * columns : 0) + column];
            };
            if (row[x] - std::min({at(0, -1), at(0, 1), at(-1, 0), at(1, 0)}) <= least)
                continue;
            std::array around{at(-1, -1), at(-1, 0), at(-1, 1), at(0, -1), at(0, 1), at(1, -1), at(1, 0), at(1, 1)};
            std::ranges::sort(around);
            if (row[x] - around[5] <= std::max(least, 2 * (around[5] - around[1])))
                continue;
            const float middle = (around[3] + around[4]) / 2;
            frame[y * columns + x] = attenuation ? -middle : middle * middle;
            ++repairs[y].counts[Repairs::Zinger];
        }
    }
}

} // namespace

Calibration::Calibration(const Sources& sources, Range rows, Index step, const Array& probes)
    : columns_(probes.shape(2)), attenuation_(sources.attenuation), zingers_(sources.zingers),
      dark_(meanFrame(sources.darks, rows, step, probes.shape(1) * columns_, 0, zingers_)),
      beam_(meanFrame(sources.flats, rows, step, probes.shape(1) * columns_, sources.white, zingers_)) {
    std::ranges::transform(beam_, dark_, beam_.begin(), std::minus());
    for (Index row = 0; row < probes.shape(1); ++row) {
        floor_.push_back(attenuation_ ? -std::numeric_limits<float>::max()
                                      : floorFor({&beam_[row * columns_], std::size_t(columns_)}));
        markDead(row, probes);
    }
}

std::vector<Index> Calibration::probeViews(Index views) {
    const Index count = std::min(views, probeCount);
    std::vector<Index> chosen(count);
    for (Index i = 0; i < count; ++i)
        chosen[i] = (2 * i + 1) * views / (2 * count);
    return chosen;
}

void Calibration::markDead(Index row, const Array& probes) {
    float* beam = &beam_[row * columns_];
    std::vector<float> before(beam, beam + columns_);
    std::ranges::replace_if(before, [](float value) { return !std::isfinite(value); }, 0);
    for (Index x = 0; x < columns_; ++x) {
        std::array<float, 5> around{};
        for (Index i = 0; i < 5; ++i)
            around[i] = before[std::clamp<Index>(x + i - 2, 0, columns_ - 1)];
        if (before[x] <= std::max(floor_[row], 0.1F * medianOf(around)))
            beam[x] = NAN;
    }
    if (probes.shape(0) < probeCount)
        return;

    // A few pixels are stuck if they never change, between two that do.
    std::vector<Index> changes(columns_);
    for (Index probe = 1; probe < probeCount; ++probe) {
        const float* now = &probes(probe, row, 0);
        const float* earlier = &probes(probe - 1, row, 0);
        for (Index x = 0; x < columns_; ++x)
            changes[x] += now[x] != earlier[x] ? 1 : 0;
    }
    forEachRun(
        columns_, [&](Index x) { return changes[x] == 0; },
        [&](Range run) {
            if (run.size() <= 8 && run.begin > 0 && run.end < columns_ &&
                std::min(changes[run.begin - 1], changes[run.end]) > 3 * probeCount / 4)
                std::fill(beam + run.begin, beam + run.end, NAN);
        });
}

void Calibration::repair(float* line, Index row, Repairs& repairs) const {
    const float* dark = &dark_[row * columns_];
    const float* beam = &beam_[row * columns_];
    const float floor = floor_[row];
    int unusual = 0;
    for (Index x = 0; x < columns_; ++x) {
        const float signal = line[x] - dark[x];
        line[x] = signal / beam[x];
        unusual |= static_cast<int>(signal < floor) | static_cast<int>(!(std::abs(line[x]) < 1e30F));
    }
    repairs.counts[Repairs::Measured] += columns_;
    if (unusual == 0)
        return;

    for (Index x = 0; x < columns_; ++x)
        if (!(std::abs(line[x]) < 1e30F)) {
            line[x] = NAN;
            ++repairs.counts[Repairs::Dead];
        }
    // Chance does not leave a pixel without a count between two that have thirty.
    const auto bright = [&](Index x) { return x < 0 || x >= columns_ || line[x] * beam[x] > 60 * floor; };
    forEachRun(
        columns_, [&](Index x) { return line[x] < floor / beam[x]; },
        [&](Range run) {
            const bool dropped = run.size() <= 3 && run.size() < columns_ && bright(run.begin - 1) && bright(run.end);
            repairs.counts[dropped ? Repairs::DropOut : Repairs::Floored] += run.size();
            for (Index x = run.begin; x < run.end; ++x)
                line[x] = dropped ? NAN : floor / beam[x];
        });
    fillGaps({line, static_cast<std::size_t>(columns_)}, attenuation_ ? 0 : 1);
}

std::vector<Repairs> Calibration::apply(Array& values) const {
    const Index rows = values.shape(1);
    std::vector<Repairs> total(rows);
    std::mutex mutex;
    parallelFor(values.shape(0), [&](Range views) {
        std::vector<Repairs> repairs(rows);
        for (Index view = views.begin; view < views.end; ++view) {
            throwIfInterrupted();
            float* frame = &values[view * rows * columns_];
            for (Index row = 0; row < rows; ++row)
                repair(frame + row * columns_, row, repairs[row]);
            if (zingers_)
                removeZingers(frame, rows, columns_, attenuation_, repairs);
        }
        const std::scoped_lock lock(mutex);
        for (Index row = 0; row < rows; ++row)
            std::ranges::transform(total[row].counts, repairs[row].counts, total[row].counts.begin(), std::plus());
    });
    return total;
}

} // namespace elsa::detail
