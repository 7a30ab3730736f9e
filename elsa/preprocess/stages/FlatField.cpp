// From the detector's values to transmission, with bad pixels repaired. Attenuation only has its bad pixels repaired.
// The result is finite, and positive unless it is attenuation.

#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Repairs.h"
#include "elsa/preprocess/detail/Statistics.h"

#include <array>
#include <limits>
#include <span>
#include <utility>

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
        // A few frames may agree by chance, so it must also lie beyond the noise of as many photons.
        const bool outlier =
            zingers && all.count >= 3 &&
            std::pow(highest - others, 2) >
                std::max({100 * variance, 36 * others * (others > 2 ? 1 : 0), 0.0025 * others * others});
        return outlier ? others : all.values / all.count;
    });
    return means;
}

/// Half a count, or a tiny share of the beam for values that are not in counts.
float floorFor(std::span<const float> beam) {
    double sum = 0;
    for (const float value : beam)
        sum += value > 0 && std::isfinite(value) ? value : 0;
    const double mean = sum / static_cast<double>(beam.size());
    return mean >= 2 ? 0.5F : static_cast<float>(1e-4 * mean);
}

/// The deviation between the first two darks in one row.
float readNoise(const Frames& darks, Index row) {
    if (darks.count() < 2)
        return 0;
    const Array two = darks.read({0, 2}, {row, row + 1});
    std::vector<float> changes;
    std::ranges::copy_if(two.slice(0) - two.slice(1), back_inserter(changes),
                         [](float value) { return std::isfinite(value); });
    return robustDeviation(changes) / std::sqrt(2.0F);
}

/// The dark and the beam of some rows.
class Calibration {
public:
    Calibration(const Layout& layout, const Region& region, bool zingers)
        : columns_(layout.shape[2]), attenuation_(layout.kind == InputKind::Attenuation),
          dark_(meanFrame(layout.darks, region.rows, region.step, region.rowCount() * columns_, 0, zingers)),
          beam_(meanFrame(layout.flats, region.rows, region.step, region.rowCount() * columns_,
                          layout.white.value_or(1), zingers)) {
        std::ranges::transform(beam_, dark_, beam_.begin(), std::minus());
        for (Index row = 0; row < region.rowCount(); ++row) {
            floor_.push_back(attenuation_ ? -std::numeric_limits<float>::max()
                                          : floorFor({&beam_[row * columns_], std::size_t(columns_)}));
            low_.push_back(attenuation_ ? floor_[row]
                                        : std::max(floor_[row],
                                                   4 * readNoise(layout.darks, region.rows.begin + row * region.step)));
            markDead(row);
        }
    }

    /// A few pixels are stuck if they never change, between two that do. `probes` are views (row, column).
    void markStuck(const std::vector<Array>& probes);
    void apply(Block& block, Tally& tally) const;

private:
    void markDead(Index row);

    Index columns_;
    bool attenuation_;
    /// By pixel. The beam of a dead one is NaN.
    std::vector<float> dark_, beam_;
    /// By row: the least signal above the dark.
    std::vector<float> floor_;
    /// By row: the most that the read noise alone gives.
    std::vector<float> low_;
};

void Calibration::markDead(Index row) {
    float* beam = &beam_[row * columns_];
    std::vector<float> before(beam, beam + columns_);
    std::ranges::replace_if(before, [](float value) { return !std::isfinite(value); }, 0);
    // Gaps between modules, and borders that the beam does not reach.
    const float unlit = std::min(low_[row], 0.05F * medianOf(std::vector(before)));
    for (Index x = 0; x < columns_; ++x) {
        std::array<float, 5> around{};
        for (Index i = 0; i < 5; ++i)
            around[i] = before[std::clamp<Index>(x + i - 2, 0, columns_ - 1)];
        if (before[x] <= std::max({floor_[row], unlit, 0.1F * medianOf(around)}))
            beam[x] = NAN;
    }
}

void Calibration::markStuck(const std::vector<Array>& probes) {
    for (Index row = 0; row < std::ssize(floor_); ++row) {
        float* beam = &beam_[row * columns_];
        std::vector<Index> changes(columns_);
        for (Index probe = 1; probe < probeCount; ++probe) {
            const float* now = &probes[probe](row, 0);
            const float* earlier = &probes[probe - 1](row, 0);
            for (Index x = 0; x < columns_; ++x)
                changes[x] += now[x] != earlier[x] ? 1 : 0;
        }
        forEachRun(
            columns_, [&](Index x) { return changes[x] == 0; },
            [&](Index begin, Index end) {
                if (end - begin <= 8 && begin > 0 && end < columns_ &&
                    std::min(changes[begin - 1], changes[end]) > 3 * probeCount / 4)
                    std::fill(beam + begin, beam + end, NAN);
            });
    }
}

void Calibration::apply(Block& block, Tally& tally) const {
    const Place& place = block.place;
    const Index views = block.values.shape(0), rows = block.values.shape(1);
    const std::array tables{place.table(dark_), place.table(beam_), place.table(floor_), place.table(low_)};
    Repairs<FlatFieldMender> repairs(place, views, rows);
    repairs.make({block.values.data(), tables[0].get(), tables[1].get(), tables[2].get(), tables[3].get(), rows,
                  columns_, attenuation_ ? 0.0F : 1.0F},
                 {0, views});
    const DataContainer<double> totals = repairs.totals();
    // In the order of the mender's kinds.
    const std::array causes{Tally::dead, "2 drop out in single frames; their neighbours fill in",
                            "3 lie at or below the dark, and are raised to just above it"};
    for (Index i = 0, row = block.region.rows.begin; i < rows; ++i, row += block.region.step) {
        tally.add(Tally::measured, row, views * columns_);
        for (Index kind = 0; kind < std::ssize(causes); ++kind)
            tally.add(causes[kind], row, static_cast<Index>(totals(i, kind)));
    }
}

class FlatField : public Stage {
public:
    FlatField(Views upstream, bool zingers) : upstream_(std::move(upstream)), zingers_(zingers) {}

    Layout layout(Layout in) const override {
        in.kind = in.kind == InputKind::Attenuation ? in.kind : InputKind::Transmission;
        in.flats = in.darks = {};
        in.white = {};
        return in;
    }

    /// The calibration and its probes take as much as some thirty views.
    double bytes(const Region& out) const override { return 4.0 * 32 * out.rowCount() * upstream_.shape()[2]; }

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& out) const override {
        return [this, calibration = Calibration(upstream_.layout(), out, zingers_),
                probed = upstream_.shape()[0] < probeCount](Block block, Tally& tally) mutable {
            if (!std::exchange(probed, true))
                calibration.markStuck(probesFor(block));
            calibration.apply(block, tally);
            return block;
        };
    }

private:
    /// Views from all over the scan, from the block itself where the host has them.
    std::vector<Array> probesFor(const Block& block) const {
        const auto [views, rows, step] = block.region;
        std::vector<Array> probes;
        probes.reserve(probeCount);
        for (Index i = 0; i < probeCount; ++i) {
            const Index view = (2 * i + 1) * upstream_.shape()[0] / (2 * probeCount);
            probes.push_back(block.place.onHost() && view >= views.begin && view < views.end
                                 ? block.values.slice(view - views.begin)
                                 : upstream_.read({{view, view + 1}, rows, step}).slice(0));
        }
        return probes;
    }

    Views upstream_;
    bool zingers_;
};

StagePointer makeFlatField(const Upstream& upstream) {
    return std::make_shared<FlatField>(upstream.views, upstream.options.scan.cleaning.zingers.value_or(
                                                           upstream.options.purpose != ChainOptions::LineIntegrals));
}

} // namespace

Correction flatFieldCorrection() {
    return {.name = "flat field", .make = makeFlatField};
}

} // namespace elsa::detail
