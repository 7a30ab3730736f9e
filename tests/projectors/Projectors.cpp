#include "elsa/elsa.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/projectors/detail/FourierProjector.h"
#include "elsa/projectors/detail/ParallelRays.h"
#include "tests/support/Support.h"
#include "tests/support/Targets.h"

namespace elsa::test {
namespace {

using namespace detail;

Projector randomProjector(std::uint64_t seed, Index fewestSlices = 1) {
    Random draw(seed);
    std::vector<double> angles(seed == 0 ? 2100 : 1 + draw.below(40));
    for (double& angle : angles)
        angle = draw.below(4) == 0 ? pi / 4 * draw.below(8) : draw.uniform(-7, 7);
    const Index columns = 1 + draw.below(70);
    const double pixel = draw.uniform(0.5, 2);
    const double ratio = std::array{1.0, 1.0, 1.0, 0.3, 0.85, 1.3, 1.9, 5.0}[draw.below(8)];
    return {ParallelBeam(angles, columns, {pixel, draw.uniform(0.3, 0.7) * (columns - 1)}),
            {fewestSlices + draw.below(10), 1 + draw.below(70), 1 + draw.below(70)},
            {pixel * ratio}};
}

double rmsError(const Array& got, const Array& expected) {
    return std::sqrt(dot(got - expected, got - expected) / dot(expected, expected));
}

TEST_CASE("projectors: the Fourier pair are transposes, and give the exact projections of a Gaussian") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        INFO(seed);
        Random draw(seed);
        std::vector<double> angles(1 + draw.below(40));
        for (double& angle : angles)
            angle = draw.below(4) == 0 ? pi / 4 * draw.below(8) : draw.uniform(-7, 7);
        const Index columns = 32 + draw.below(70);
        const double pixel = draw.uniform(0.5, 2);
        const double center = draw.uniform(0.3, 0.7) * (columns - 1);
        const Shape shape{1 + draw.below(12), 32 + draw.below(70), 32 + draw.below(70)};
        const auto pair = fourierPair(Projector(ParallelBeam(angles, columns, {pixel, center}), shape));
        const Array projected = (*pair)(random(shape, 1, -1, 1));
        CHECK(dot(projected, projected) ==
              Approx(dot(random(shape, 1, -1, 1), pair->applyAdjoint(projected))).epsilon(1e-4).scale(0));

        // Of the variance 9, at x = 3 and y = 2. The pair blurs with the variance 0.136.
        Array bump(shape);
        for (Index i = 0; i < bump.size(); ++i) {
            const double x = i % shape[2] - (shape[2] - 1) / 2.0 - 3;
            const double y = (shape[1] - 1) / 2.0 - static_cast<double>(Index{i / shape[2] % shape[1]}) - 2;
            bump[i] = static_cast<float>(std::exp(-(x * x + y * y) / 18));
        }
        Array exact(pair->range());
        for (Index i = 0; i < exact.size(); ++i) {
            const double angle = angles[i / columns / shape[0]];
            const double u = i % columns - center - 3 * std::cos(angle) - 2 * std::sin(angle);
            exact[i] = static_cast<float>(pixel * 9 * std::sqrt(2 * pi / 9.136) * std::exp(-u * u / (2 * 9.136)));
        }
        CHECK(rmsError((*pair)(bump), exact) < 2e-3);
    }
}

TEST_CASE("projectors: the adjoint is the transpose, for the projector and for FBP") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        INFO(seed);
        const Projector projector = randomProjector(seed);
        const Array x = random(projector.domain().shape(), 1, 0, 1);
        const Array y = random(projector.range().shape(), 2, 0, 1);
        CHECK(dot(projector(x), y) == Approx(dot(x, projector.applyAdjoint(y))).epsilon(1e-5).scale(0));
        const Fbp inverse(projector, {static_cast<Filter>(seed % 3)});
        const Array image = inverse(y);
        CHECK(dot(image, image) == Approx(dot(y, inverse.applyAdjoint(image))).epsilon(1e-4).scale(0));
    }
}

TEST_CASE("projectors: the vector kernels equal their plain twins") {
    forEachInstructionSet([] {
        for (std::uint64_t seed = 1; seed < 40; ++seed) {
            INFO(seed);
            const Projector projector = randomProjector(seed);
            ParallelRays rays = raysOf(projector);
            for (ParallelView& view : rays.views)
                view.width = seed % 2 == 0 ? 1 : std::max(std::abs(view.dx), std::abs(view.dy));
            const Array x = random(projector.domain().shape(), 1);
            const Array y = random(projector.range().shape(), 2);
            std::array forward{y, y};
            std::array backward{x, x};
            project(rays, x.data(), forward[0].data());
            projectPlainly(rays, x.data(), forward[1].data());
            backProject(rays, y.data(), backward[0].data());
            backProjectPlainly(rays, y.data(), backward[1].data());
            CHECK(relativeError(forward[0], forward[1]) < 2e-5);
            CHECK(relativeError(backward[0], backward[1]) < 2e-5);
        }
    });
}

TEST_CASE("projectors: a slice's result does not depend on its stack, bit for bit") {
    forEachInstructionSet([] {
        for (std::uint64_t seed = 1; seed < 30; ++seed) {
            INFO(seed);
            const Projector stack = randomProjector(seed, static_cast<Index>(seed));
            const Shape& shape = stack.domain().shape();
            const Projector single(stack.geometry(), {1, shape[1], shape[2]}, stack.options());
            const Array x = random(shape, 1);
            const Array y = stack(x);
            const Array back = stack.applyAdjoint(y);
            for (Index slice = 0; slice < shape[0]; ++slice) {
                Array rows(single.range());
                for (Index view = 0; view < y.shape()[0]; ++view)
                    std::copy_n(y.slice(view).slice(slice).data(), y.shape()[2], &rows[view * y.shape()[2]]);
                CHECK(relativeError(single(Array(x.slice(slice, slice + 1))), rows) == 0);
                CHECK(relativeError(single.applyAdjoint(rows), Array(back.slice(slice, slice + 1))) == 0);
            }
        }
    });
}

TEST_CASE("projectors: projections of a sampled phantom match the analytic ones") {
    const Phantom phantom({{1, {8, -5, 0}, {30, 18, 50}, 0.4}, {2, {-3, 6, 0}, {6, 9, 4}}});
    const ParallelBeam beam(halfTurn(37), 200, {0.5, 90.3});
    for (const double voxel : {0.5, 0.4, 0.75}) {
        const Projector projector(beam, {190, 210}, {voxel});
        const Array exact = phantom.project(beam, 1).reshaped(projector.range());
        CHECK(rmsError(projector(phantom.sample({190, 210}, voxel)), exact) < 0.01);
    }
    CHECK_FAILS(ShapeError, "expected the shape (y, x)", Projector(beam, {4}));
    CHECK_FAILS(InputError, "voxel size", Projector(beam, {4, 4}, {0}));
}

/// The largest relative error within 12 voxels of a point of attenuation 0.02.
double errorInside(const Array& slice, Index row, Index column) {
    return relativeError(Array(slice.slice(0).slice(row).slice(column - 12, column + 12)), Array({24}).fill(0.02));
}

TEST_CASE("FBP: a uniform object comes back at its attenuation, however the views are spread") {
    const Phantom disc({{0.02, {6, -4, 0}, {20, 11, 99}, 0.2}});
    std::vector<double> uneven = halfTurn(300);
    for (double& angle : uneven)
        angle += 0.35 * std::sin(2 * angle);
    std::vector<double> repeated = halfTurn(200);
    for (Index view = 0; view < 70; ++view)
        repeated.push_back(repeated[view]);
    std::vector<double> whole = halfTurn(401);
    for (double& angle : whole)
        angle = 5 - 2 * angle;
    for (const auto& angles : {halfTurn(200), uneven, repeated, whole})
        for (const Filter filter : {Filter::Ramp, Filter::SheppLogan, Filter::Hann}) {
            const ParallelBeam beam(angles, 128, {0.5, 66.25});
            const Array slice = fbp(Projector(beam, {1, 128, 128}), disc.project(beam, 1), {filter});
            CHECK(errorInside(slice, 71, 75) < 0.01);
            CHECK(rmsError(slice, disc.sample({1, 128, 128}, 0.5)) < 0.09);
        }
}

TEST_CASE("FBP: the Fourier algorithm gives what the direct one does, corners and wide objects included") {
    forEachInstructionSet([] {
        for (std::uint64_t seed = 0; seed < 12; ++seed) {
            INFO(seed);
            Random draw(seed);
            const Index columns = 64 + draw.below(60);
            std::vector<double> angles = halfTurn(90 + draw.below(30));
            for (double& angle : angles)
                angle = seed % 3 == 0 ? angle : draw.uniform(-7, 7);
            const Projector projector(ParallelBeam(angles, columns, {0.5, draw.uniform(0.45, 0.55) * columns}),
                                      {1 + draw.below(10), columns - draw.below(30), columns - draw.below(30)});
            // Smooth rows, on which interpolation makes no difference, with ends that are not 0.
            Array lines(projector.range());
            for (Index i = 0; i < lines.size(); ++i)
                lines[i] = 2 + std::cos(3 * pi * (i % columns) / (columns - 1)) *
                                   std::sin(static_cast<double>(Index{i / columns}));
            const auto filter = static_cast<Filter>(seed % 3);
            const Array volume = fbp(projector, lines, {filter, parseFbpAlgorithm("fourier")});
            CHECK(relativeError(volume, fbp(projector, lines, {filter, FbpAlgorithm::Direct})) < 0.01);

            const Shape& shape = volume.shape();
            const ThreadLimit limit(3);
            CHECK(valuesOf(fbp(Projector(projector.geometry(), {1, shape[1], shape[2]}),
                               Frames(lines).read({0, lines.shape(0)}, {shape[0] - 1, shape[0]}),
                               {filter, FbpAlgorithm::Fourier})) == valuesOf(volume.slice(shape[0] - 1)));
        }
    });
    const ParallelBeam beam(halfTurn(200), 128);
    const Projector projector(beam, {1, 128, 128});
    for (const Phantom& phantom : {Phantom::sheppLogan(128), Phantom::foam(128, 1)}) {
        const auto quality = [&](FbpAlgorithm algorithm) {
            return volumePsnr(fbp(projector, phantom.project(beam, 1), {.algorithm = algorithm}),
                              phantom.sample({1, 128, 128}));
        };
        CHECK(quality(FbpAlgorithm::Fourier) > quality(FbpAlgorithm::Direct) - 0.3);
    }
    const FbpOptions fourier{.algorithm = FbpAlgorithm::Fourier};
    CHECK_FAILS(InputError, "of the pixels' size", fbp(Projector(beam, {64, 64}, {2}), Array({200, 128}), fourier));
    CHECK_FAILS(InputError, "always direct", Fbp(projector, fourier));
}

TEST_CASE("FBP: an object wider than the detector gets no bright rim") {
    const ParallelBeam beam(halfTurn(150), 96);
    const Array slice = fbp(Projector(beam, {1, 96, 96}), Phantom({{1, {}, {80, 80, 80}}}).project(beam, 1));
    CHECK(slice(0, 48, 0) < 1.05 * slice(0, 48, 48));
    CHECK(slice(0, 48, 0) > 0.3 * slice(0, 48, 48));
}

TEST_CASE("FBP: each filter is smoother than the one before, and slices and threads are independent") {
    const ParallelBeam beam(halfTurn(31), 40);
    const Array noise = random({31, 9, 40});
    double before = INFINITY;
    for (const char* name : {"ramp", "shepp-logan", "hann"}) {
        const Array image = fbp(Projector(beam, {9, 40, 40}), noise, {parseFilter(name)});
        CHECK(dot(image, image) < 0.8 * before);
        before = dot(image, image);
    }
    const Array whole = fbp(Projector(beam, {9, 40, 40}), noise);
    const ThreadLimit limit(3);
    CHECK(valuesOf(fbp(Projector(beam, {1, 40, 40}), Frames(noise).read({0, 31}, {2, 3}))) == valuesOf(whole.slice(2)));
}

} // namespace
} // namespace elsa::test
