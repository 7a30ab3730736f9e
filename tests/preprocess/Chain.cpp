#include "elsa/core/detail/Random.h"
#include "elsa/pipeline/Simulate.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

/// With a dead row, a stuck pixel, a zinger and a beam that fades.
Scan faultyScan(std::uint64_t seed) {
    const Scan sound = simulate({.size = 40, .slices = 15, .views = 24, .photons = 3000, .seed = seed}).scan;
    Array counts = sound.projections().read();
    Array flats = sound.flats().read();
    for (Index view = 0; view < 24; ++view) {
        counts.slice(view) *= 1 - 0.01F * static_cast<float>(view);
        counts.slice(view).slice(6).fill(0);
        counts(view, 9, 20) = 777;
    }
    counts(5, 3, 17) = 60000;
    for (Index flat = 0; flat < flats.shape(0); ++flat)
        flats.slice(flat).slice(6).fill(0);
    return {counts, sound.angles(), {flats, sound.darks(), 1e-3}};
}

TEST_CASE("chain: any region of any chain is that part of the whole, and repairs count once") {
    for (std::uint64_t seed = 0; seed < 32; ++seed) {
        INFO(seed);
        detail::Random draw(seed);
        const auto has = [&](int bit) { return (seed >> bit & 1) != 0; };
        CleaningOptions cleaning{.rings = has(0), .zingers = has(1)};
        if (has(2))
            std::tie(cleaning.paganin, cleaning.energy, cleaning.propagationDistance) = std::tuple{50, 20, 10};
        const Scan scan = faultyScan(seed);
        const detail::ChainOptions options{
            {.cleaning = cleaning},
            detail::completed(scan, {.center = 19.5, .tilt = has(3) ? 0.05 : 0, .bin = has(4) ? 2 : 1}),
            detail::ChainOptions::Filtered};
        const detail::Views views =
            survey(scan, options, {}, [](const std::string&, const auto& find) { return find(); }).views;
        const Shape& shape = views.shape();
        CHECK(shape == outlineOf(scan, options).shape());
        detail::Tally tally;
        const Frames whole(views.read(views.allViews({0, shape[1]}), tally));
        const auto counted = tally.stored().values();

        for (int round = 0; round < 4; ++round) {
            const Index view = draw.below(shape[0]);
            const Index row = draw.below(shape[1]);
            const detail::Region region{{view, view + 1 + draw.below(shape[0] - view)},
                                        {row, row + 1 + draw.below(shape[1] - row)},
                                        1 + draw.below(3)};
            CHECK(valuesOf(views.read(region, tally)) == valuesOf(whole.read(region.views, region.rows, region.step)));
        }
        CHECK(tally.stored().values() == counted);
        if (!views.mixesViews())
            views.forEachFrame({7, 2}, [&](Index view, const Array& frame) {
                CHECK(valuesOf(frame) == valuesOf(whole.read({view, view + 1}, {0, shape[1]})));
            });
    }
}

} // namespace
} // namespace elsa::test
