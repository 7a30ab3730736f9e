#include "elsa/elsa.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/ml/backend/device/HostQueue.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/RepairKernels.h"
#include "elsa/preprocess/detail/Statistics.h"
#include "elsa/preprocess/detail/Uplink.h"
#include "tests/device/Laws.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

using namespace detail;

constexpr Index viewCount = 160, rowCount = 14, columnCount = 44;

/// Over a whole turn, with few photons, a beam that drifts between its flats, and every kind of bad pixel.
Scan troubledScan(std::uint64_t seed) {
    const ParallelBeam beam(fullTurn(viewCount), columnCount);
    Array counts = Phantom::sheppLogan(30).project(beam, rowCount), flats({4, rowCount, columnCount});
    Random draw(seed);
    const float densest = std::ranges::max(counts);
    const auto lit = [&](Index i, double time) { return 60 * (1 + 0.4 * time * std::sin(i % columnCount / 6.0)); };
    for (Index i = 0; i < counts.size(); ++i) {
        const double mean = lit(i, static_cast<double>(i) / counts.size()) * std::exp(-3 * counts[i] / densest);
        counts[i] = static_cast<float>(std::max(std::round(mean + std::sqrt(mean) * draw.normal()), 0.0));
    }
    for (Index i = 0; i < flats.size(); ++i)
        flats[i] = static_cast<float>(lit(i, 2 * i < flats.size() ? 0 : 1) + 0.1 * draw.normal());
    for (Index view = 0; view < viewCount; ++view) {
        counts(view, 9, 20) = 77;
        counts(view, 4, 30) *= 0.6F;
    }
    for (const float bad : {6000.0F, 9000.0F, 0.0F, NAN, INFINITY})
        for (Index i = 0; i < 30; ++i)
            counts[draw.below(counts.size())] = bad;
    return {counts, beam.angles(), {.flats = flats, .flatPlaces = {0, 0, viewCount, viewCount}}};
}

Views chainOf(std::uint64_t seed) {
    const auto has = [&](int bit) { return (seed >> bit & 1) != 0; };
    const Scan scan = troubledScan(seed);
    ChainOptions options{
        {},
        completed(scan, {.center = has(0) ? 8 : 21.5, .tilt = has(1) ? 0.05 : 0, .bin = has(2) ? 2 : 1}),
        ChainOptions::Filtered,
        false,
        true};
    options.scan.cleaning = {.airColumns = Range{0, 3}, .rings = true, .zingers = true};
    options.scan.hardeningCoefficients = {0.1, 0.01};
    // Only what measures the detector, since the views do not fit those axes.
    const auto settle = [](const std::string& name, const auto& find) {
        const std::array wanted{"input", "flat drift", "air", "detector"};
        return std::ranges::count(wanted, name) > 0 ? find() : Findings();
    };
    return survey(scan, options, {}, settle).views;
}

TEST_CASE("cleaning: the median by bytes is the median") {
    for (const Index count : {1, 2, 7, 300}) {
        std::vector<float> values = valuesOf(random({count}, count, 0, 1e-3 * count));
        values[count / 3] = values[0];
        const float median = medianAlong(count, [&](Index i) { return values[i]; });
        CHECK(median == medianOf(values));
    }
}

TEST_CASE("traffic: counts go up once, and are cleaned there") {
    const Place place("emulated");
    const Views views = chainOf(3);
    const auto& traffic = ml::detail::device::HostQueue::traffic;
    const Index up = traffic.uploaded, down = traffic.downloaded;
    Tally tally;
    Views::Raw raw = views.fetch(views.allViews({0, rowCount}));
    CHECK(std::ranges::count(raw.steps, false, &Views::Raw::Step::portable) == 0);
    CHECK(place.holds(Views::clean(std::move(raw), tally, place).data()));
    // Tables go up beside them, and the rings' 16 sectors come down as doubles.
    constexpr double frame = 4 * rowCount * columnCount;
    CHECK((traffic.uploaded - up) / frame == Approx(viewCount + 9).epsilon(0.02).scale(0));
    CHECK((traffic.downloaded - down) / frame == Approx(32).epsilon(0.02).scale(0));
}

} // namespace

void checkCleaning(const std::string& device) {
    const Place place(device);
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
        INFO(seed);
        const Views views = chainOf(seed);
        for (const Region& region : {views.allViews({0, views.shape()[1]}), Region{{5, 90}, {2, 4}}}) {
            Tally onHost, there;
            const Array expected = views.read(region, onHost);
            CHECK(relativeError(place.fetched(Views::clean(views.fetch(region), there, place)), expected) < 1e-4);
            CHECK(there.stored().values() == onHost.stored().values());
            CHECK(onHost.stored().values().size() >= 4);
        }
        // Each slab is sent before the last one is cleaned. They overlap, repeat, grow, and go back.
        Uplink link(place, 1);
        std::optional<Views::Raw> waiting;
        for (const Range rows : {Range{0, 1}, {1, 3}, {1, 3}, {3, 7}, {0, 2}, {6, 7}}) {
            Views::Raw raw = views.fetch(views.allViews(rows));
            link.send(raw);
            CHECK(static_cast<bool>(raw.sent));
            if (Tally tally; waiting) {
                const Array expected = views.read(waiting->steps.back().out);
                CHECK(relativeError(place.fetched(Views::clean(std::move(*waiting), tally, place)), expected) < 1e-4);
            }
            waiting = std::move(raw);
        }
    }
}

} // namespace elsa::test
