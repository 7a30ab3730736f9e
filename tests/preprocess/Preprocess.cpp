#include "elsa/core/detail/Random.h"
#include "elsa/elsa.h"
#include "tests/support/Support.h"

#include <numbers>

namespace elsa::test {
namespace {

using std::numbers::pi;

Array frame(const std::vector<float>& values) {
    return {{1, 1, std::ssize(values)}, values};
}

TEST_CASE("line integrals: are finite for dark counts, dead pixels and NaN, and repairs are reported") {
    const Array flats({2, 1, 6}, {100, 110, 10, 110, 110, NAN, 120, 110, 10, 110, 110, 110});
    const Scan scan(frame({60, 35, 10, 35, 3, NAN}), {0}, {flats, frame({10, 10, 10, 10, 10, 10})});
    LineIntegrals lines(scan);
    const auto log = [](float x) { return std::log(x); };
    CHECK(relativeError(lines.read(), frame({log(2), log(4), log(4), log(4), log(200), log(200)})) < 1e-6);
    const CapturedLog messages;
    lines.reportRepairs();
    CHECK(contains(messages.text, "2 values (33%) are not finite"));
    CHECK(contains(messages.text, "1 values (17%) lie at or below the dark"));
    CHECK(valuesOf(LineIntegrals(Scan(frame({1, 2}), {0}, {frame({5, 5}), frame({5, 5})})).read()) ==
          std::vector{0.F, 0.F});
}

TEST_CASE("line integrals: values that are not in counts keep their range") {
    const Scan scan(frame({0.01, 0.5}), {0}, {frame({0.5, 0.5})});
    CHECK(LineIntegrals(scan).read()[0] == Approx(std::log(50)));
}

TEST_CASE("line integrals: without flats, the kind of the values is inferred or asked for") {
    const auto scanOf = [](float air, float object) {
        return Scan(frame({air, air, object, object, object, object, object, object, air, air}), {0});
    };
    CHECK(LineIntegrals(scanOf(1, 0.25)).read()[4] == Approx(std::log(4)));
    CHECK(LineIntegrals(scanOf(0, 4.5)).input() == InputKind::Attenuation);
    CHECK(LineIntegrals(scanOf(800, 200), {.whiteLevel = 800}).read()[4] == Approx(std::log(4)));
    CHECK(LineIntegrals(scanOf(800, 200), {parseInputKind("attenuation")}).read()[4] == 200);
    CHECK_FAILS(InputError, "--white-level", LineIntegrals(scanOf(800.5, 200)));
    CHECK_FAILS(InputError, "--white-level", LineIntegrals(scanOf(200, 800)));
}

TEST_CASE("centre: is found to a fraction of a pixel on noisy scans of many kinds") {
    for (std::uint64_t seed = 0; seed < 36; ++seed) {
        detail::Random draw(seed);
        const Index columns = 100 + draw.below(160);
        const double center = draw.uniform(0.27, 0.73) * columns;
        const Index views = 90 + draw.below(200);
        const double span = std::array{pi, -pi, pi * views / (views - 1), 2 * pi}[seed % 4];
        std::vector<double> angles(views);
        for (Index view = 0; view < views; ++view)
            angles[(view * 7919) % views] = 1.0 * seed + span * view / views;

        // Inside the detector, or wider than it.
        const double room = 2 * std::min(center, columns - center);
        const double width = std::array{0.9 * room, 0.6 * room, 1.5 * columns}[seed % 3];
        auto parts =
            (seed % 5 == 0 && seed % 3 != 2 ? Phantom::sheppLogan(width) : Phantom::foam(width, 8, seed)).parts();
        for (Ellipsoid& part : parts)
            part.center[1] += seed % 3 == 1 ? 0.15 * room : 0;
        Array lines = Phantom(parts).project(ParallelBeam(angles, columns, {.center = center}), 8);
        lines *= 1.2F / std::ranges::max(lines);
        const double photons = seed % 3 == 2 ? 3000 : 500;
        const Array beam = Array({1, 8, columns}).fill(photons * 1.02);
        const Scan scan(poissonCounts(lines, photons, seed), angles, {beam});

        const CenterEstimate found = findCenter(LineIntegrals(scan).read(), angles);
        INFO(seed, ": ", found.center - center, " +- ", found.uncertainty);
        CHECK(std::abs(found.center - center) < 0.25);
        CHECK(found.uncertainty < 0.5);
    }
}

TEST_CASE("centre: the noise of ten photons does not pass for edges") {
    for (std::uint64_t seed = 20; seed < 28; ++seed) {
        const Scan scan = simulate({seed % 2 == 0 ? "foam" : "shepp-logan", 128, 1, {}, 10, {}, seed}).scan;
        const CenterEstimate found = findCenter(LineIntegrals(scan).read(), scan.angles());
        INFO(seed, ": ", found.center, " +- ", found.uncertainty);
        CHECK(std::abs(found.center - 63.5) < 1.5);
    }
}

TEST_CASE("centre: a limited angle is enough for a small object, and an empty scan admits that it says nothing") {
    std::vector<double> angles = halfTurn(180);
    angles.resize(120);
    const Array lines = Phantom::foam(80, 1).project(ParallelBeam(angles, 128, {.center = 70.4}), 1);
    CHECK(std::abs(findCenter(lines, angles).center - 70.4) < 0.1);
    CHECK(findCenter(Array({180, 64}), halfTurn(180)).uncertainty == INFINITY);
    CHECK(findCenter(random({180, 64}), halfTurn(180)).uncertainty > 0.5);
    CHECK_FAILS(ShapeError, "of 3 views", findCenter(lines, {0, 1, 2}));
}

TEST_CASE("centre: of the sample scans") {
    for (const auto& [name, center] : {std::pair{"tooth.h5", 296.2}, {"foam.h5", 131.25}, {"bone.h5", 63.5}}) {
        const auto path = sampleFile(name);
        if (path.empty())
            return;
        Report report;
        reconstruct(readScan(path), {.scan = {.sliceRange = Range{0, 1}}}, &report);
        CHECK(std::abs(report.center - center) < 0.3);
        CHECK(report.warnings.empty());
    }
    // Noisy, with rings, and wider than the detector.
    const Scan dendrite = readScan(sampleFile("dendrite_sinogram.h5"), {.dataset = "/sinogram"});
    CHECK(std::abs(findCenter(LineIntegrals(dendrite).read(), dendrite.angles()).center - 629.5) < 0.5);
}

} // namespace
} // namespace elsa::test
