// Flats that were taken before, amid and after the views, of a beam that has changed meanwhile. The flat field has
// divided by their mean, and this exchanges that for the beam at each view's time.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Gaussian.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Statistics.h"

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// The beam at one time, over the mean of all flats.
struct Moment {
    double view;
    Array ratio;
};

/// One for each run of flats, in these rows. `raw` has the flats.
std::vector<Moment> momentsOf(const Layout& raw, Range rows, Index step) {
    const Shape shape{Region{{}, rows, step}.rowCount(), raw.shape[2]};
    const auto meanOfFrames = [&](const Frames& frames, Range some) {
        Array sum(shape);
        for (Index i = some.begin; i < some.end; ++i)
            sum += frames.read({i, i + 1}, rows, step).slice(0) * (1.0F / static_cast<float>(some.size()));
        return sum;
    };
    const Array dark = meanOfFrames(raw.darks, {0, raw.darks.count()});
    Array all(shape);
    std::vector<Moment> moments;
    for (Index begin = 0, end = 0; begin < raw.flats.count(); begin = end) {
        while (end < raw.flats.count() && raw.flatPlaces[end] == raw.flatPlaces[begin])
            ++end;
        moments.push_back({raw.flatPlaces[begin] - 0.5, meanOfFrames(raw.flats, {begin, end}) - dark});
        all += moments.back().ratio * (static_cast<float>(end - begin) / static_cast<float>(raw.flats.count()));
    }
    // The flat field has made up the values of bad pixels.
    for (Moment& moment : moments)
        std::ranges::transform(moment.ratio, all, moment.ratio.begin(), [](float own, float mean) {
            return own > 0.2F * mean && own < 5 * mean ? own / mean : 1;
        });
    return moments;
}

class FlatDrift : public Stage {
public:
    explicit FlatDrift(Layout raw) : raw_(std::move(raw)) {}

    double bytes(const Region& out) const override {
        std::vector<Index> places = raw_.flatPlaces;
        return 4.0 * (3 * (std::ranges::unique(places).begin() - places.begin()) + 4) * out.rowCount() * raw_.shape[2];
    }

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& out) const override {
        std::vector<double> times;
        std::vector<float> ratios;
        for (const Moment& moment : momentsOf(raw_, out.rows, out.step)) {
            times.push_back(moment.view);
            ratios.insert(ratios.end(), moment.ratio.begin(), moment.ratio.end());
        }
        return [this, times, ratios = std::move(ratios)](Block block, Tally&) {
            std::vector<DivideByDrift::Blend> blends;
            for (Index view = block.region.views.begin; view < block.region.views.end; ++view) {
                const auto now = static_cast<double>(raw_.numbers[view]);
                const auto after = std::clamp(std::ranges::upper_bound(times, now), times.begin() + 1, times.end() - 1);
                blends.push_back({after - 1 - times.begin(),
                                  static_cast<float>(std::clamp((now - after[-1]) / (*after - after[-1]), 0.0, 1.0))});
            }
            const Place& place = block.place;
            const Index frame = std::ssize(ratios) / std::ssize(times);
            place.eachInLines(
                DivideByDrift{block.values.data(), place.table(ratios).get(), place.table(blends).get(), frame},
                std::ssize(blends), frame);
            return block;
        };
    }

private:
    Layout raw_;
};

Findings surveyDrift(const Upstream& upstream) {
    const Views views = upstream.views.before("flat field");
    const Layout& raw = views.layout();
    if (raw.flats.count() == 0 || raw.flatPlaces.empty() || raw.flatPlaces.front() == raw.flatPlaces.back() ||
        !std::ranges::is_sorted(raw.flatPlaces))
        return {};
    // Each view then rests on fewer flats, so the change must stand out of their noise, which a blur weakens.
    double coarse = 0, all = 0, count = 0;
    for (Moment& moment : momentsOf(raw, views.sample().rows, views.sample().step)) {
        std::ranges::transform(moment.ratio, moment.ratio.begin(), [](float ratio) { return ratio - 1; });
        const Array smooth = blurredAlong(moment.ratio, -1, 3);
        coarse += dot(smooth, smooth);
        all += dot(moment.ratio, moment.ratio);
        count += static_cast<double>(smooth.size());
    }
    if (coarse <= 0.35 * all || all < 1e-6 * count)
        return {};
    assume("{}: the flats change by {:.2g}% during the scan, so each view gets those of its time", raw.name,
           100 * std::sqrt(all / count));
    return {{"removed flat_drift", std::sqrt(all / count)}};
}

StagePointer makeFlatDrift(const Upstream& upstream) {
    return upstream.findings.contains("removed flat_drift")
               ? std::make_shared<FlatDrift>(upstream.views.before("flat field").layout())
               : nullptr;
}

} // namespace

Correction flatDriftCorrection() {
    return {.name = "flat drift", .survey = surveyDrift, .make = makeFlatDrift};
}

} // namespace elsa::detail
