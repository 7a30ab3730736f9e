#include "elsa/elsa.h"
#include "tests/support/Files.h"

namespace elsa::test {
namespace {

TEST_CASE("reconstruct: gives the truth of a clean scan, in the right units, whatever the slabs") {
    const auto [scan, truth] = simulate({"shepp-logan", 64, 20, {}, 1e8, 33.5});
    Report report;
    const Array volume = reconstruct(scan, {}, &report);
    // The skull is two voxels thick, and its blur is all of the error.
    CHECK(volumePsnr(volume, truth) > 25);
    CHECK(dot(volume, truth) / dot(volume, volume) == Approx(1).epsilon(0.05));
    CHECK(std::abs(report.center - 33.5) < 0.05);
    CHECK(report.units == "1/pixel");
    CHECK(valuesOf(reconstruct(scan, {.scan = {.sliceRange = Range{7, toEnd}}})) == valuesOf(volume.slice(7, 20)));

    const auto within = [&](double memory) {
        return reconstruct(scan, {.geometry = {report.center, 0.5, 32}, .memory = memory}, &report);
    };
    const Array part = within(leastMemory(within));
    CHECK(report.slabs > 1);
    CHECK(report.units == "1/mm");
    CHECK(part.descriptor() == DataDescriptor({20, 32, 32}, {0.5, 0.5, 0.5}));
    CHECK(part(19, 10, 20) == Approx(2 * volume(19, 26, 36)).scale(0).epsilon(0.01));
}

TEST_CASE("reconstruct: a tall scan need not fit into memory, whatever rows its corrections read") {
    const auto leastFor = [](int choice) {
        const Frames frames({256, 1024, 256},
                            [](Range, Range, Index, Array& values) { std::ranges::fill(values, 50); });
        const Scan scan(frames, halfTurn(256));
        ReconstructOptions options{.scan = {.whiteLevel = 100}, .geometry = {.bin = (choice & 4) != 0 ? 2 : 1}};
        options.scan.cleaning.rings = (choice & 1) != 0;
        options.scan.cleaning.zingers = (choice & 2) != 0;
        return leastMemory([&](double memory) {
            options.memory = memory;
            reconstruct(scan, options);
        });
    };
    for (int choice = 0; choice < 8; ++choice)
        CHECK(leastFor(choice) < 4.0 * 256 * 1024 * 256);
}

TEST_CASE("reconstruct: turns, missing wedges and empty scans") {
    const Scan once = simulate({.size = 32, .slices = 1, .views = 40}).scan;
    Array twice({2, 40, 1, 32});
    twice.slice(0).assign(once.projections().read());
    twice.slice(1).assign(twice.slice(0));
    std::vector<double> angles = once.angles();
    angles.insert(angles.end(), once.angles().begin(), once.angles().end());
    const Scan series(twice.reshaped({80, 1, 32}), angles, {once.flats(), once.darks()});
    const GeometryOptions centred{15.5};
    const Array expected = reconstruct(once, {.geometry = centred});
    CHECK_FAILS(InputError, "--average-turns", reconstruct(series));
    CHECK(relativeError(reconstruct(series, {.scan = {.averageTurns = true}, .geometry = centred}), expected) < 1e-5);
    CHECK(relativeError(reconstruct(series, {.scan = {.viewRange = Range{40, 80}}, .geometry = centred}), expected) ==
          0);

    Report report;
    reconstruct(once, {.scan = {.viewRange = Range{0, 21}}}, &report);
    CHECK(contains(report.warnings.at(0), "cover 90 of 180 degrees"));
    const Scan air(Array({40, 1, 32}).fill(500), once.angles(), {once.flats(), once.darks()});
    CHECK(valuesOf(denoise(air, {.steps = 2}, &report)).size() == 1024);
    CHECK(contains(report.warnings.at(0), "fit any rotation axis"));
    CHECK_FAILS(InputError, "look the same way", reconstruct(Scan(Array({2, 1, 8}), {1, 1})));
}

TEST_CASE("denoise: gains on a noisy scan, and repeats bit for bit") {
    const auto [scan, truth] = simulate({.phantom = "shepp-logan", .size = 64, .slices = 6, .photons = 100});
    CHECK(volumePsnr(denoise(scan, {.steps = 120}), truth) > volumePsnr(reconstruct(scan), truth) + 5);
    const auto run = [&](std::uint64_t seed) { return valuesOf(denoise(scan, {.steps = 4, .seed = seed})); };
    CHECK(run(1) == run(1));
    CHECK(run(1) != run(2));
}

TEST_CASE("denoise: takes any slice size and any number of slices") {
    for (const auto& [size, slices] : {std::pair{9, 1}, {37, 2}, {70, 3}})
        CHECK(denoise(simulate({.size = size, .slices = slices}).scan, {.steps = 2}).shape() ==
              Shape{slices, size, size});
    Report report;
    denoise(simulate({.size = 16}).scan, {.time = 0.01, .geometry = {.size = 1}}, &report);
    CHECK(report.steps >= 1);
    CHECK(report.shape == Shape{16, 1, 1});
}

TEST_CASE("denoise: a saved model gives the same volume, for any part of it, and is rescaled to another scan") {
    const Folder folder;
    const auto model = folder / "m.safetensors";
    const Scan scan = simulate({.size = 48, .slices = 14}).scan;
    const GeometryOptions geometry{23.5};
    Report report;
    const Array volume =
        denoise(scan, {.steps = 200, .saveModel = model, .filter = Filter::Hann, .geometry = geometry});
    CHECK(relativeError(denoise(scan, {.model = model, .geometry = geometry}, &report), volume) == 0);
    CHECK(report.written == "network");
    CHECK(report.steps == 0);
    CHECK(report.warnings.empty());
    CHECK(relativeError(denoise(scan, {.model = model, .scan = {.sliceRange = Range{5, 7}}, .geometry = geometry}),
                        volume.slice(5, 7)) == 0);
    CHECK(relativeError(denoise(scan, {.steps = 2, .model = model, .geometry = geometry}, &report), volume) > 0);
    CHECK(report.steps == 2);

    CHECK(relativeError(denoise(scan, {.model = model, .geometry = {23.5, 0.1}}), volume * 10) < 1e-4);
    denoise(scan, {.model = model, .filter = Filter::Ramp, .geometry = {23.5, 0.2}}, &report);
    CHECK(contains(report.warnings.at(0), "the filter hann"));
    const Array mixed = volume * 0.25F + reconstruct(scan, {.filter = Filter::Hann, .geometry = geometry}) * 0.75F;
    CHECK(relativeError(denoise(scan, {.model = model, .geometry = geometry, .strength = 0.25}), mixed) < 1e-6);
    CHECK_FAILS(InputError, "--strength", denoise(scan, {.strength = 1.5}));

    const auto applied = [&](double memory) {
        return denoise(scan, {.model = model, .geometry = geometry, .memory = memory}, &report);
    };
    CHECK(relativeError(applied(leastMemory(applied)), volume) == 0);
    CHECK(report.slabs > 1);
    const auto trained = [&](double memory) { return denoise(scan, {.steps = 2, .memory = memory}); };
    CHECK(allFinite(trained(leastMemory(trained))));
}

TEST_CASE("denoise: a model of adjacent slices is rescaled to another scan, and judged") {
    const Folder folder;
    const auto released = std::filesystem::path(ELSA_SOURCE_DIR) / "tests/data/released/denoiser.safetensors";
    const auto model = folder / "m.safetensors";
    const Scan scan = simulate({.size = 48, .slices = 14}).scan;
    const GeometryOptions geometry{23.5};
    const Array volume = denoise(scan, {.steps = 5, .model = released, .saveModel = model, .geometry = geometry});
    CHECK(relativeError(denoise(scan, {.model = model, .geometry = geometry}), volume) == 0);
    CHECK(relativeError(denoise(scan, {.model = model, .scan = {.sliceRange = Range{5, 7}}, .geometry = geometry}),
                        volume.slice(5, 7)) == 0);

    Report report;
    const auto inMillimetres = folder / "mm.safetensors";
    CHECK(relativeError(denoise(scan, {.model = model, .saveModel = inMillimetres, .geometry = {23.5, 0.1}}, &report),
                        volume * 10) < 1e-4);
    CHECK(report.warnings.empty());
    CHECK(relativeError(denoise(scan, {.model = inMillimetres, .geometry = {23.5, 0.002}}), volume * 500) < 1e-4);
    denoise(scan, {.model = model, .filter = Filter::Hann, .geometry = geometry}, &report);
    CHECK(contains(report.warnings.at(0), "the filter ramp"));

    // It has never seen so little noise.
    const auto [bright, truth] = simulate({.size = 48, .slices = 6, .photons = 1e7});
    CHECK(volumePsnr(denoise(bright, {.model = released, .geometry = geometry}), truth) >=
          volumePsnr(reconstruct(bright, {.geometry = geometry}), truth));
}

TEST_CASE("denoise: a model from elsewhere is applied with a warning, and one that cannot denoise is refused") {
    const Folder folder;
    const Scan scan = simulate({.size = 24, .slices = 2, .views = 40}).scan;
    const auto with = [&](const ml::Model<float>& model, std::optional<Index> steps = {}, Report* report = nullptr) {
        model.save(folder / "m");
        return denoise(scan, {.steps = steps, .model = folder / "m"}, report);
    };
    Report report;
    ml::Sequential<float> copy({1, ml::any, ml::any}, {ml::Scale(1)});
    with(copy, {}, &report);
    CHECK(std::abs(std::map(report.candidates.begin(), report.candidates.end()).at("network")) < 1e-3);
    CHECK(report.written != "network");
    CHECK(contains(report.warnings.at(0), "not trained by elsa denoise"));
    CHECK_FAILS(FileError, "expected a denoiser", with(ml::Sequential<float>({2}, {ml::Dense(1)})));
    copy.notes().set("denoise.mean", 0.0);
    CHECK_FAILS(FileError, "notes on denoising are damaged", with(copy));

    const ml::Sequential<float> wild({1, ml::any, ml::any}, {ml::Scale(1e30), ml::Conv2D(1, 1), ml::Scale(1e30)});
    CHECK_FAILS(NumericError, "the loss is not finite", with(wild, 3));
    CHECK_FAILS(NumericError, "nothing is written", with(wild));
}

} // namespace
} // namespace elsa::test
