#include "elsa/preprocess/LineIntegrals.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Names.h"
#include "elsa/core/detail/Parallel.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace elsa {
namespace {

using namespace detail;

constexpr Names<InputKind, 3> names{"kind of input", {"counts", "transmission", "attenuation"}};

/// For a scan without flats. Air is the brightest part of counts and transmission, and the darkest of attenuation.
InputKind inferredKind(const Scan& scan, Range views) {
    const Index columns = scan.shape()[2];
    const Index row = scan.shape()[1] / 2;
    const DataContainer<float> values = scan.projections().read(views, {row, row + 1});
    double beside = 0;
    double highest = 0;
    bool whole = true;
    for (Index i = 0; i < values.size(); ++i)
        if (std::isfinite(values[i])) {
            // Positive if the outer fifth of the detector is brighter than the rest.
            beside += values[i] * (std::abs(i % columns + 0.5 - columns / 2.0) > 0.4 * columns ? 4 : -1);
            highest = std::max<double>(highest, values[i]);
            whole &= values[i] >= 0 && values[i] == std::floor(values[i]);
        }
    if (highest > 3 && (whole || beside >= 0))
        return InputKind::Counts;
    const InputKind kind = beside >= 0 ? InputKind::Transmission : InputKind::Attenuation;
    warn("{}: has no flats, and its values look like {}; if they are not, say so with --input", scan.name(),
         names[kind]);
    return kind;
}

/// The mean of each pixel's finite values; NaN if it has none.
std::vector<float> meanFrame(const Frames& frames, Range rows, Index step, Index pixels, double otherwise) {
    std::vector<float> means(pixels, otherwise);
    if (frames.count() == 0)
        return means;
    std::vector<double> sums(pixels);
    std::vector<Index> counts(pixels);
    const Index atOnce = std::max<Index>((1 << 24) / pixels, 1);
    for (Index first = 0; first < frames.count(); first += atOnce) {
        const DataContainer<float> values = frames.read({first, std::min(first + atOnce, frames.count())}, rows, step);
        for (const float* frame = values.begin(); frame != values.end(); frame += pixels)
            for (Index i = 0; i < pixels; ++i) {
                sums[i] += std::isfinite(frame[i]) ? frame[i] : 0;
                counts[i] += std::isfinite(frame[i]) ? 1 : 0;
            }
    }
    for (Index i = 0; i < pixels; ++i)
        means[i] = counts[i] > 0 ? sums[i] / counts[i] : NAN;
    return means;
}

/// Draws straight lines across the values that are not finite, and returns their number.
Index fillGaps(std::span<float> row) {
    Index filled = 0;
    for (Index begin = 0, size = std::ssize(row); begin < size; ++begin) {
        Index end = begin;
        while (end < size && !std::isfinite(row[end]))
            ++end;
        if (end == begin)
            continue;
        const float left = begin > 0 ? row[begin - 1] : end < size ? row[end] : 0;
        const float right = end < size ? row[end] : left;
        for (Index i = begin; i < end; ++i)
            row[i] = std::lerp(left, right, static_cast<float>(i - begin + 1) / static_cast<float>(end - begin + 1));
        filled += end - begin;
        begin = end;
    }
    return filled;
}

/// The least signal above the dark: half a count, or a tiny share of the beam for values that are not in counts.
float floorFor(std::span<const float> beam) {
    double sum = 0;
    for (const float value : beam)
        sum += value > 0 && std::isfinite(value) ? value : 0;
    const double mean = sum / static_cast<double>(beam.size());
    return mean >= 2 ? 0.5F : static_cast<float>(1e-4 * mean);
}

} // namespace

InputKind parseInputKind(const std::string& name) {
    return names.parse(name);
}

std::string toString(InputKind kind) {
    return names[kind];
}

LineIntegrals::LineIntegrals(Scan scan, const LineIntegralOptions& options)
    : scan_(std::move(scan)), views_(options.views.value_or(Range{0, scan_.shape()[0]})),
      whiteLevel_(options.whiteLevel), input_(options.input.value_or(InputKind::Counts)), repairs_(scan_.shape()[1]) {
    views_.end = views_.end == toEnd ? scan_.shape()[0] : views_.end;
    if (views_.begin < 0 || views_.begin >= views_.end || views_.end > scan_.shape()[0])
        fail("{}: --view-range {}:{} must choose some of its {} views", scan_.name(), views_.begin, views_.end,
             scan_.shape()[0]);
    if (whiteLevel_)
        requireWithin("--white-level", *whiteLevel_, 1e-30, 1e30);
    const bool knowsBeam = scan_.flats().count() > 0 || whiteLevel_;
    if (!options.input && !knowsBeam)
        input_ = inferredKind(scan_, views_);
    if (input_ == InputKind::Counts && !knowsBeam)
        fail("{}: holds counts but no flats (data_white); give the counts without the object with --white-level, or "
             "say what the values are with --input",
             scan_.name());
    if (input_ == InputKind::Counts && scan_.darks().count() == 0)
        warn("{}: has no darks (data_dark), so the dark is taken as 0", scan_.name());
}

std::vector<double> LineIntegrals::angles() const {
    return {scan_.angles().begin() + views_.begin, scan_.angles().begin() + views_.end};
}

DataContainer<float> LineIntegrals::read(Range rows, Index step) {
    DataContainer<float> values = scan_.projections().read(views_, rows, step);
    if (values.empty())
        return values;
    const Index count = values.shape(1);
    const Index columns = values.shape(2);
    const bool counts = input_ == InputKind::Counts;
    const auto darks = meanFrame(counts ? scan_.darks() : Frames(), rows, step, count * columns, 0);
    auto beams = meanFrame(counts && !whiteLevel_ ? scan_.flats() : Frames(), rows, step, count * columns,
                           counts ? whiteLevel_.value_or(1) : 1);
    std::ranges::transform(beams, darks, beams.begin(), std::minus());

    parallelFor(count, [&](Range mine) {
        for (Index row = mine.begin; row < mine.end; ++row) {
            throwIfInterrupted();
            const float* dark = &darks[row * columns];
            const std::span<const float> beam(&beams[row * columns], columns);
            const float floor = floorFor(beam);
            Repairs repairs{.read = true};
            for (Index view = 0; view < views_.size(); ++view) {
                const std::span<float> line(&values[(view * count + row) * columns], columns);
                for (Index i = 0; i < columns && input_ != InputKind::Attenuation; ++i) {
                    const float signal = line[i] - dark[i];
                    const bool alive = beam[i] > floor && std::isfinite(signal);
                    repairs.floored += alive && signal < floor ? 1 : 0;
                    line[i] = alive ? std::log(beam[i] / std::max(signal, floor)) : NAN;
                }
                repairs.filled += fillGaps(line);
            }
            repairs_[rows.begin + row * step] = repairs;
        }
    });
    return values;
}

void LineIntegrals::requireSignal() const {
    const auto measured = [&](const Repairs& row) { return row.read && row.filled < views_.size() * shape()[2]; };
    if (std::ranges::none_of(repairs_, measured))
        fail("{}: holds no signal: its values are not finite, or its flats are no brighter than the darks",
             scan_.name());
}

void LineIntegrals::reportRepairs() const {
    Repairs total;
    double values = 0;
    for (const Repairs& row : repairs_) {
        total.floored += row.floored;
        total.filled += row.filled;
        values += row.read ? static_cast<double>(views_.size() * shape()[2]) : 0;
    }
    if (total.filled > 0)
        warn(
            "{}: {} values ({:.2g}%) are not finite or have a flat no brighter than the dark; their neighbours fill in",
            scan_.name(), total.filled, 100 * total.filled / values);
    if (total.floored > 0)
        warn("{}: {} values ({:.2g}%) lie at or below the dark, and are raised to just above it", scan_.name(),
             total.floored, 100 * total.floored / values);
}

} // namespace elsa
