#include "elsa/elsa.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/projectors/detail/ConeRays.h"
#include "elsa/projectors/detail/Slabs.h"
#include "tests/support/Support.h"
#include "tests/support/Targets.h"

namespace elsa::test {
namespace {

using namespace detail;

/// Fans, upright and tilted cones, helices and laminography in turn. The first five have over 2048 views.
Projector randomDivergent(std::uint64_t seed, const std::string& device = "cpu", Index largest = 40) {
    Random draw(seed);
    std::vector<double> angles(seed < 5 ? 2100 : seed < 10 ? 1 : 1 + draw.below(20));
    for (double& angle : angles)
        angle = draw.uniform(-7, 7);
    const auto size = [&] { return 1 + draw.below(seed < 5 ? 8 : largest); };
    const Shape shape{size(), size(), size()};
    const Index rows = size();
    const Index columns = size();
    const double pixel = draw.uniform(0.5, 2);
    const double magnification = draw.uniform(1, 3);
    const double voxel = pixel / magnification * std::array{1.0, 1.0, 0.3, 0.85, 1.4, 4.0}[draw.below(6)];
    const double origin = voxel * (largest + 2) * draw.uniform(0.8, 4);
    const double center = draw.uniform(0.2, 0.8) * (columns - 1);
    const ConeBeam cone(angles, rows, columns,
                        {pixel, center, draw.uniform(0.3, 0.7) * (rows - 1),
                         seed % 5 == 2 ? draw.uniform(-0.3, 0.3) : 0, origin, origin * magnification,
                         pixel * draw.uniform(0.7, 1.4)});
    const ProjectorOptions solid{voxel, device, voxel * draw.uniform(0.7, 1.4), voxel * draw.uniform(-0.4, 0.4)};
    switch (seed % 5) {
    case 0:
        return {FanBeam(angles, columns, {pixel, center, origin, origin * magnification}),
                draw.below(3) == 0 ? Shape{shape[1], shape[2]} : shape,
                {voxel, device}};
    case 3:
        return {VectorBeam::helical(cone, voxel * draw.uniform(-9, 9)), shape, solid};
    case 4:
        return {VectorBeam::laminography(ParallelBeam(angles, columns, {pixel / magnification, center}), rows,
                                         {draw.uniform(-1.3, 1.3), draw.uniform(-0.2, 0.2)}),
                shape, solid};
    default:
        return {cone, shape, solid};
    }
}

double distance(const Array& got, const Array& expected) {
    return std::sqrt(dot(got - expected, got - expected) / dot(expected, expected));
}

TEST_CASE("divergent beams: the adjoint is the transpose, for the projector and for FDK") {
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        INFO(seed);
        const Projector projector = randomDivergent(seed);
        const Array x = random(projector.domain().shape(), 1, 0, 1);
        const Array y = random(projector.range().shape(), 2, 0, 1);
        CHECK(dot(projector(x), y) == Approx(dot(x, projector.applyAdjoint(y))).epsilon(1e-5).scale(1e-9));
        if (seed % 5 > 2)
            continue;
        const Fbp inverse(projector, {static_cast<Filter>(seed % 3)});
        const Array image = inverse(y);
        CHECK(dot(image, image) == Approx(dot(y, inverse.applyAdjoint(image))).epsilon(1e-4).scale(1e-9));
    }
}

TEST_CASE("divergent beams: on small cases the two matrices agree entry by entry") {
    for (std::uint64_t seed = 5; seed < 40; ++seed) {
        INFO(seed);
        const Projector projector = randomDivergent(seed, "cpu", 5);
        const Index voxels = projector.domain().size();
        const Index pixels = projector.range().size();
        Array forward({pixels, voxels});
        Array backward({pixels, voxels});
        const auto unit = [](const DataDescriptor& grid, Index at) {
            Array values(grid);
            values[at] = 1;
            return values;
        };
        for (Index voxel = 0; voxel < voxels; ++voxel)
            for (Index pixel = 0; const float value : projector(unit(projector.domain(), voxel)))
                forward[pixel++ * voxels + voxel] = value;
        for (Index pixel = 0; pixel < pixels; ++pixel)
            std::ranges::copy(projector.applyAdjoint(unit(projector.range(), pixel)), &backward[pixel * voxels]);
        CHECK(relativeError(backward, forward) < 1e-5);
    }
}

TEST_CASE("divergent beams: the vector kernels equal the maths that a GPU runs") {
    for (std::uint64_t seed = 5; seed < 45; ++seed) {
        INFO(seed);
        const auto compare = [&](const LinearOperator<float>& fast, const LinearOperator<float>& plain) {
            const Array x = random(fast.domain().shape(), 1);
            const Array y = random(fast.range().shape(), 2);
            const Array forward = plain(x);
            const Array backward = plain.applyAdjoint(y);
            forEachInstructionSet([&] {
                CHECK(relativeError(fast(x), forward) < 1e-4);
                CHECK(relativeError(fast.applyAdjoint(y), backward) < 1e-4);
            });
        };
        compare(randomDivergent(seed), randomDivergent(seed, "emulated"));
        if (seed % 5 <= 2)
            compare(Fbp(randomDivergent(seed)), Fbp(randomDivergent(seed, "emulated")));
    }
}

TEST_CASE("divergent beams: so do the kernels for one fan and for tall pillars, at any spacing of the rays") {
    for (const double voxel : {0.3, 0.5, 0.62, 0.9, 1.0, 1.15, 1.35, 1.7, 2.3}) {
        INFO(voxel);
        const std::vector<double> angles{0, 0.3, pi / 4, 1.5, 2.4, pi, 4.1};
        const auto fanOn = [&](const char* device) {
            return Projector(FanBeam(angles, 75, {2, 35.2, 400, 800}), {67, 70}, {voxel, device});
        };
        const auto coneOn = [&](const char* device) {
            const ConeBeam cone(angles, 120, 9, {.pixelSize = 2, .sourceOrigin = 400, .sourceDetector = 800});
            return Fbp(Projector(cone, {139, 5, 18}, {1, device, voxel}));
        };
        const Array x = random({67, 70}, 1), y = random(fanOn("cpu").range().shape(), 2);
        const Array frames = random({7, 120, 9}, 3);
        const std::array expected{fanOn("emulated")(x), fanOn("emulated").applyAdjoint(y), coneOn("emulated")(frames)};
        forEachInstructionSet([&] {
            CHECK(relativeError(fanOn("cpu")(x), expected[0]) < 1e-4);
            CHECK(relativeError(fanOn("cpu").applyAdjoint(y), expected[1]) < 1e-4);
            CHECK(relativeError(coneOn("cpu")(frames), expected[2]) < 1e-4);
        });
    }
}

TEST_CASE("divergent beams: a result does not depend on the number of threads") {
    for (std::uint64_t seed = 10; seed < 20; ++seed) {
        const Projector projector = randomDivergent(seed);
        const Array x = random(projector.domain().shape());
        const auto with = [&](int threads) {
            const ThreadLimit limit(threads);
            return valuesOf(projector.applyAdjoint(projector(x)));
        };
        CHECK(with(1) == with(3));
    }
}

TEST_CASE("divergent beams: a small ball lands where the conventions say") {
    const auto shadow = [](const Geometry& beam, const Vector3& at) {
        const Array frame = Phantom({{1, at, {2, 2, 2}}}).project(beam).slice(0);
        std::array<double, 3> sums{};
        for (Index row = 0; row < frame.shape(0); ++row)
            for (Index column = 0; column < frame.shape(1); ++column)
                sums = {sums[0] + frame(row, column), sums[1] + row * frame(row, column),
                        sums[2] + column * frame(row, column)};
        return std::pair{sums[1] / sums[0], sums[2] / sums[0]};
    };
    const auto near = [](double value) { return Approx(value).epsilon(0.002); };
    // At 90 degrees the source is at x = 100, so a point at x = 20 is magnified 200 / 80 times, and y runs along the
    // columns.
    ConeBeamOptions options{0.5, 40, 30, 0, 100, 200};
    const auto [row, column] = shadow(ConeBeam({pi / 2}, 90, 100, options), {20, 4, 6});
    CHECK(column == near(40 + 4 * 2.5 / 0.5));
    CHECK(row == near(30 + 6 * 2.5 / 0.5));
    options.tilt = 0.1;
    const auto [higher, right] = shadow(ConeBeam({0.7}, 90, 100, options), {0, 0, 10});
    CHECK(right == near(40 + 40 * std::sin(0.1)));
    CHECK(higher == near(30 + 40 * std::cos(0.1)));
}

TEST_CASE("divergent beams: projections of a sampled phantom match the analytic ones") {
    const Phantom phantom({{1, {4, -3, 2}, {18, 12, 14}, 0.4}, {2, {-2, 3, -3}, {5, 7, 6}}});
    const std::vector<double> angles{0, 0.4, pi / 4, 1.9, 3.3, 4.1, 5.6};
    const ConeBeamOptions options{1, 47.3, 36.1, 0, 70, 120, 1.1};
    ConeBeamOptions tilted = options;
    tilted.tilt = -0.2;
    for (const Geometry& beam : std::vector<Geometry>{
             FanBeam(angles, 100, {1, 47.3, 70, 120}), ConeBeam(angles, 80, 100, options),
             ConeBeam(angles, 80, 100, tilted), VectorBeam::helical(ConeBeam(angles, 80, 100, options), 9),
             VectorBeam::laminography(ParallelBeam(angles, 100, {0.6, 47.3}), 80, {1.0, 0.1})}) {
        INFO(kindOf(beam));
        const double voxel = pixelAtOrigin(beam).width;
        const Projector projector(beam, {70, 84, 90}, {voxel});
        CHECK(distance(projector(phantom.sample({70, 84, 90}, voxel)),
                       phantom.project(beam, projector.range().shape()[1])) < 0.015);
    }
}

std::vector<double> arc(double start, double length, Index views) {
    std::vector<double> angles = fullTurn(views);
    for (double& angle : angles)
        angle = start + angle * length / (2 * pi);
    return angles;
}

TEST_CASE("FDK: a uniform object comes back at its attenuation, from whole, short and off-centre scans") {
    const Phantom phantom({{0.02, {2, -1, 0}, {21, 17, 30}, 0.3}});
    struct Case {
        std::vector<double> angles;
        Index columns;
        double center;
    };
    for (const auto& [angles, columns, center] :
         {Case{fullTurn(240), 120, 58.2}, Case{arc(1, pi + 0.9, 200), 120, 59.5}, Case{arc(4, -5.5, 200), 120, 61},
          Case{fullTurn(360), 70, 12.3}, Case{fullTurn(360), 70, 57.8}})
        for (const double tilt : {0.0, 0.05}) {
            INFO(angles.size(), " ", center, " ", tilt);
            const Projector cone(ConeBeam(angles, 15, columns, {1, center, {}, tilt, 60, 130}), {1, 110, 110});
            const Projector fan(FanBeam(angles, columns, {1, center, 60, 130}), {1, 110, 110});
            const Projector& projector = tilt == 0 ? fan : cone;
            const Array slice = fbp(projector, phantom.project(projector.geometry()));
            double worst = 0;
            for (Index y = 36; y < 78; ++y)
                for (Index x = 36; x < 82; ++x)
                    worst = std::max(worst, std::abs(slice(0, y, x) / 0.02 - 1));
            CHECK(worst < 0.01);
        }
}

TEST_CASE("FDK: it finds a ball above the middle plane, through a tilted detector") {
    const Phantom phantom({{1, {6, -5, 7}, {6, 6, 6}}});
    const Projector projector(ConeBeam(fullTurn(120), 64, 64, {1, 30.2, 28.7, 0.08, 150, 200}), {48, 48, 48});
    const Array volume = fbp(projector, phantom.project(projector.geometry()));
    Vector3 moments{};
    double count = 0;
    for (Index i = 0; i < volume.size(); ++i)
        if (volume[i] > 0.5) {
            const std::array<Index, 3> at{i % 48, i / 48 % 48, i / 48 / 48};
            moments = {moments[0] + at[0], moments[1] + at[1], moments[2] + at[2]};
            ++count;
        }
    CHECK(count == Approx(4 * pi / 3 * 8 * 8 * 8).epsilon(0.02));
    const Vector3 expected{23.5 + 6 / 0.75, 23.5 + 5 / 0.75, 23.5 + 7 / 0.75};
    for (std::size_t axis = 0; axis < 3; ++axis)
        CHECK(std::abs(moments[axis] / count - expected[axis]) < 0.1);
    CHECK(volume(33, 30, 31) == Approx(1).epsilon(0.01).scale(0));
}

TEST_CASE("FDK: a slab equals those slices of the whole volume") {
    for (const double tilt : {0.0, 0.04, -0.3})
        for (const double centerRow : {20.0, 3.5, -12.0}) {
            const ConeBeam beam(fullTurn(10), 45, 30, {1, 13, centerRow, tilt, 60, 100});
            const Shape shape{45, 30, 30};
            const Array lines = random({10, 45, 30});
            const auto reconstruct = [&](Range slices) {
                const Slab slab = slabOf(beam, shape, slices, {});
                Array part(slab.projector.range());
                for (Index view = 0; view < 10; ++view)
                    part.slice(view).assign(lines.slice(view).slice(slab.rows.begin, slab.rows.end));
                return fbp(slab.projector, part);
            };
            const Array whole = fbp(Projector(beam, shape, {.zOffset = (22 - centerRow) * 0.6}), lines);
            for (const Range slices :
                 {Range{0, 45}, Range{0, 1}, Range{7, 12}, Range{21, 22}, Range{30, 45}, Range{44, 45}}) {
                INFO(tilt, " ", centerRow, " ", slices.begin);
                CHECK(relativeError(reconstruct(slices), whole.slice(slices.begin, slices.end)) < 1e-4);
            }
        }
}

TEST_CASE("divergent beams: a slab's enclosure holds all that its rays cross, with the slab in its place") {
    for (const double tilt : {0.0, 0.04, -0.3})
        for (const double centerRow : {20.0, 3.5, -12.0})
            for (const Range slices : {Range{0, 45}, Range{7, 12}, Range{44, 45}}) {
                INFO(tilt, " ", centerRow, " ", slices.begin);
                const ConeBeam beam(fullTurn(8), 45, 30, {1, 13, centerRow, tilt, 60, 100});
                const Projector slab = slabOf(beam, {45, 30, 30}, slices, {}).projector;
                const Enclosure around = enclosureOf(slab);
                Array volume(around.projector.domain());
                const Array own = random(slab.domain().shape());
                volume.slice(around.slices.begin, around.slices.end).assign(own);
                CHECK(relativeError(around.projector(volume), slab(own)) < 1e-4);
                const Projector tall(slab.geometry(), {300, 30, 30});
                CHECK(relativeError(around.projector(volume.fill(1)), tall(Array(tall.domain()).fill(1))) < 1e-4);
            }
}

TEST_CASE("divergent beams: an impossible geometry is refused by name") {
    const std::vector<double> angles = fullTurn(8);
    CHECK_FAILS(InputError, "source to origin", FanBeam(angles, 8, {}));
    CHECK_FAILS(InputError, "source to detector", FanBeam(angles, 8, {.sourceOrigin = 9, .sourceDetector = NAN}));
    CHECK_FAILS(InputError, "before the axis", FanBeam(angles, 8, {.sourceOrigin = 9, .sourceDetector = 5}));
    CHECK_FAILS(InputError, "pixel size", FanBeam(angles, 8, {-1, {}, 9, 15}));
    CHECK_FAILS(InputError, "detector rows", ConeBeam(angles, 0, 8, {1, {}, {}, 0, 9, 15}));
    CHECK_FAILS(InputError, "tilt", ConeBeam(angles, 4, 8, {1, {}, {}, 3, 9, 15}));
    const ConeBeam cone(angles, 4, 8, {1, {}, {}, 0, 9, 15});
    CHECK_FAILS(InputError, "inside the volume", Projector(cone, {4, 40, 40}));
    CHECK_FAILS(ShapeError, "shape (z, y, x)", Projector(cone, {4, 4}));
    CHECK_FAILS(InputError, "voxel height", Projector(cone, {4, 4, 4}, {.voxelHeight = 0}));
    CHECK_FAILS(InputError, "no z offset", Projector(FanBeam(angles, 8, {1, {}, 9, 15}), {4, 4}, {.zOffset = 1}));
    CHECK_FAILS(ShapeError, "(8, 4, 8)", fbp(Projector(cone, {4, 4, 4}), Array({8, 5, 8})));
    CHECK_FAILS(InputError, "use a solver", Fbp(Projector(VectorBeam::helical(cone, 1), {4, 4, 4})));
    CHECK_FAILS(InputError, "span no plane", VectorBeam({{{0, -9, 0}, {0, 5, 0}, {1, 0, 0}, {2, 0, 0}}}, 2, 2));
    CHECK_FAILS(InputError, "do not cross", VectorBeam({{{9, 5, 0}, {0, 5, 0}, {1, 0, 0}, {0, 0, 1}}}, 2, 2));
    CHECK_FAILS(InputError, "not finite", VectorBeam({{{0, NAN, 0}, {0, 5, 0}, {1, 0, 0}, {0, 0, 1}}}, 2, 2));
    CHECK_FAILS(ShapeError, "the geometry has 4", Phantom::sheppLogan(4).project(cone, 3));
}

} // namespace
} // namespace elsa::test
