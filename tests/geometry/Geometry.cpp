#include "elsa/elsa.h"
#include "elsa/geometry/detail/Angles.h"
#include "tests/support/Support.h"

#include <numeric>

namespace elsa::test {
namespace {

using namespace detail;

std::vector<double> radians(std::vector<double> degrees) {
    for (double& angle : degrees)
        angle *= pi / 180;
    return degrees;
}

TEST_CASE("view weights: uneven, repeated and opposite views, and a missing wedge") {
    const auto check = [](const std::vector<double>& angles, const std::vector<double>& expected) {
        const std::vector<double> weights = viewWeights(radians(angles));
        for (std::size_t view = 0; view < angles.size(); ++view)
            CHECK(weights[view] * 180 / pi == Approx(expected[view]));
    };
    check({0, 30, 90}, {60, 45, 75});
    check({90, 0, 180}, {90, 45, 45});
    check({-90, 0, 90, 180, 0}, {45, 30, 45, 30, 30});
    check({10, 11, 12}, {60, 60, 60});
    check({5}, {180});
}

TEST_CASE("turns: only a scan that comes back to its angles repeats") {
    CHECK(!repeatsTurns(radians({0, 90, 180, 270, 360})));
    CHECK(!repeatsTurns(radians({0, 0, 60, 60, 120, 120})));
    CHECK(!repeatsTurns(radians({0, 120, 240, 400, 520, 640})));
    CHECK(repeatsTurns(radians({0, 120, 240, 360, 480, 600})));
    CHECK(repeatsTurns(radians({0, 60, 120, 0, 60, 120})));
}

TEST_CASE("phantoms: a ball lands where the conventions say, with its exact mass") {
    const Phantom ball({{2, {10, 5, 0}, {3, 3, 3}}});
    const Array lines = ball.project(ParallelBeam({0, pi / 2}, 50, {.center = 20}), 1);
    CHECK(lines(0, 0, 30) == Approx(12).epsilon(0.01));
    CHECK(lines(1, 0, 25) == Approx(12).epsilon(0.01));
    CHECK(std::accumulate(lines.begin(), lines.end(), 0.0) == Approx(2 * 2 * pi * 9));
    CHECK(ball.sample({41, 41})(15, 30) == 2);
    CHECK_FAILS(ShapeError, "sampled on", ball.sample({4}));
    CHECK_FAILS(InputError, "radius", Phantom({{1, {}, {1, 0, 1}}}));
}

TEST_CASE("phantoms: the foam's holes do not overlap, and counts are Poisson") {
    const auto [lowest, highest] = std::ranges::minmax(Phantom::foam(64, 8, 1).sample({8, 64, 64}));
    CHECK(lowest == 0);
    CHECK(highest == 1);
    Array lines({20000});
    const Array counts = poissonCounts(lines.fill(std::log(2.0F)), 100);
    const Array errors = counts - Array(lines).fill(50);
    CHECK(std::accumulate(counts.begin(), counts.end(), 0.0) / 20000 == Approx(50).epsilon(0.005));
    CHECK(dot(errors, errors) / 20000 == Approx(50).epsilon(0.04));
}

TEST_CASE("geometries and scans: impossible ones are refused by name") {
    CHECK_FAILS(InputError, "no angles", ParallelBeam({}, 4));
    CHECK_FAILS(InputError, "view 1 is NaN", ParallelBeam({0, NAN}, 4));
    CHECK_FAILS(InputError, "columns", ParallelBeam({0}, 0));
    CHECK_FAILS(InputError, "pixel size", ParallelBeam({0}, 4, {-1}));
    CHECK_FAILS(InputError, "centre", ParallelBeam({0}, 4, {1, NAN}));
    CHECK_FAILS(ShapeError, "(frame, row, column)", Scan(Array({2, 4}), {0, 1}));
    CHECK_FAILS(ShapeError, "at least one view", Scan(Array({2, 0, 4}), {0, 1}));
    CHECK_FAILS(ShapeError, "has 1 angles for 2 views", Scan(Array({2, 1, 4}), {0}));
    CHECK_FAILS(ShapeError, "the darks have the shape", Scan(Array({1, 1, 4}), {0}, {.darks = Array({1, 1, 5})}));
    CHECK_FAILS(ShapeError, "lie outside", Frames(Array({2, 1, 4})).read({0, 3}, {0, 1}));
}

} // namespace
} // namespace elsa::test
