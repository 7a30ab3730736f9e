#include "elsa/elsa.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

TEST_CASE("Noise2Inverse: the splits are interleaved by direction, and average to the whole reconstruction") {
    std::vector<double> angles = halfTurn(48);
    std::ranges::reverse(angles);
    std::swap(angles[0], angles[5]);
    const Projector projector(ParallelBeam(angles, 32), {32, 32});
    const Array lines = random({48, 32});
    const Array parts = splitReconstructions(projector, lines, {.splits = 3});
    const Array mean = (parts.slice(0) + parts.slice(1) + parts.slice(2)) * (1 / 3.0F);
    CHECK(relativeError(mean.slice(0), fbp(projector, lines)) < 1e-5);
    // White noise in separate views stays uncorrelated.
    CHECK(std::abs(dot(parts.slice(0), parts.slice(1))) < 0.1 * dot(parts.slice(0), parts.slice(0)));
    CHECK_FAILS(InputError, "too few to split", splitReconstructions(projector, lines, {.splits = 30}));
    CHECK_FAILS(ShapeError, "expected line integrals", splitReconstructions(projector, mean));
}

TEST_CASE("Noise2Inverse: sets of few views average to the FBP of all, which takes another algorithm") {
    const Projector projector(ParallelBeam(halfTurn(96), 96), {96, 96});
    const Array lines = random({96, 96});
    const Array parts = splitReconstructions(projector, lines, {.splits = 2});
    CHECK(relativeError((parts.slice(0) + parts.slice(1)).slice(0) * 0.5F, fbp(projector, lines)) < 1e-4);
}

TEST_CASE("Noise2Inverse: a symmetric one turns the network's filter every way") {
    ml::Sequential<float> shift({1, ml::any, ml::any}, {ml::Conv2D(1, 3)});
    for (const std::string& name : shift.parameterNames()) {
        Array values(shift.parameter(name).shape());
        values[values.size() == 9 ? 5 : 0] = values.size() == 9 ? 1 : 0;
        shift.setParameter(name, values);
    }
    for (const Index width : {6, 7}) {
        const Array parts = random({2, 1, 6, width});
        const Array mean = (parts.slice(0) + parts.slice(1)) * 0.5F;
        const float across = (mean(0, 2, 2) + mean(0, 2, 4)) / 2;
        const float down = (mean(0, 1, 3) + mean(0, 3, 3)) / 2;
        CHECK(Noise2Inverse(parts, {.neighbours = 0, .symmetric = true}).apply(shift)(0, 2, 3) ==
              Approx(width == 6 ? (across + down) / 2 : across).epsilon(1e-4));
    }
}

TEST_CASE("Noise2Inverse: a target's split is never in its input, and both show the same place") {
    // Each value spells its split, its slice and its position.
    Array parts({3, 4, 12, 10});
    for (Index i = 0; i < parts.size(); ++i)
        parts[i] = i % 480 + i / 480 * 10000; // NOLINT(bugprone-integer-division)
    const Noise2Inverse data(parts, {.neighbours = 1, .batchSize = 20, .normalization = Normalization{}});
    const ml::Batch<float> batch = data.batches()(5);
    REQUIRE(batch.inputs[0].shape() == Shape{20, 3, 8, 8});
    for (Index sample = 0; sample < 20; ++sample)
        for (Index i = 0; i < 64; ++i) {
            const auto target = static_cast<Index>(batch.targets[0](sample, 0, i / 8, i % 8));
            const float middle = batch.inputs[0](sample, 1, i / 8, i % 8);
            CHECK(middle == target % 10000 + (3 - target / 10000) * 5000);
            CHECK(std::abs(batch.inputs[0](sample, 0, i / 8, i % 8) - middle) == 120);
        }
    CHECK(valuesOf(data.batches()(5).targets[0]) == valuesOf(batch.targets[0]));
    CHECK(valuesOf(data.batches()(6).targets[0]) != valuesOf(batch.targets[0]));
}

TEST_CASE("Noise2Inverse: a network that copies the middle slice gives the mean of the splits, at any size") {
    const Array parts = random({2, 3, 13, 7}, 0, 4, 9);
    const auto input = ml::Input({5, ml::any, ml::any});
    const auto even = ml::Scale(0)(ml::UpSampling2D(4)(ml::MaxPooling2D(4)(input)));
    ml::Model<float> copy(input, ml::Slice(2, 3)(ml::Sum()({input, even})));
    CHECK(relativeError(Noise2Inverse(parts).apply(copy), (parts.slice(0) + parts.slice(1)) * 0.5) < 1e-6);
    CHECK_FAILS(ShapeError, "a denoiser must map (3, y, x)", Noise2Inverse(parts, {.neighbours = 1}).apply(copy));
    CHECK_FAILS(ShapeError, "at least 2 splits", Noise2Inverse(parts.slice(0, 1)));
    CHECK_FAILS(NumericError, "not finite", Noise2Inverse(parts * NAN));
}

} // namespace
} // namespace elsa::test
