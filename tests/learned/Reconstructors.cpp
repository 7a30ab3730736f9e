#include "elsa/elsa.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

Shape batchOf(Index batch, Index channels, Shape shape) {
    shape.insert(shape.begin(), {batch, channels});
    return shape;
}

ml::Model<float> around(const ml::Layer& layer, const Shape& sample, const std::string& device) {
    const Shape shape = batchOf(0, 3, sample);
    const ml::Tensor input = ml::Input({shape.begin() + 1, shape.end()});
    return {input, layer(input), {.device = device}};
}

std::vector<Projector> everyKind() {
    const ConeBeam cone(fullTurn(5), 4, 9, {1.1, 3.7, 1.2, 0.05, 30, 50, 0.9});
    return {Projector(ParallelBeam(halfTurn(7), 11, {0.5, 5.2}), {8, 9}, {0.6}),
            Projector(FanBeam(fullTurn(6), 12, {1, 5.1, 30, 45}), {2, 7, 8}),
            Projector(cone, {3, 6, 7}, {.voxelHeight = 0.7, .zOffset = 0.2}),
            Projector(VectorBeam::helical(cone, 2), {3, 6, 7})};
}

/// The layer applies the operator to each channel, and its gradient is the transpose.
void checkLayer(ml::Model<float>& model, const LinearOperator<float>& op) {
    const Array x = random(batchOf(2, 3, op.domain().shape()), 1);
    const Array y = random(batchOf(2, 3, op.range().shape()), 2);
    // A device replays its steps from the second run on.
    for (int run = 0; run < 3; ++run) {
        const ml::Gradients<float> got = model.backpropagate(x, y);
        for (Index i = 0; i < 6; ++i) {
            const auto one = [&](const Array& all) { return all.slice(i / 3).slice(i % 3); };
            CHECK(relativeError(one(got.outputs[0]), op(one(x))) < 1e-4);
            CHECK(relativeError(one(got.inputs[0]), op.applyAdjoint(one(y))) < 1e-4);
        }
    }
}

TEST_CASE("operator layers: they apply their operator on every backend, before and after saving") {
    const Folder folder;
    for (const std::string device : {"cpu", "reference", "emulated"})
        for (const Projector& projector : everyKind()) {
            INFO(device, " ", projector.geometry().index());
            const auto check = [&](const ml::Layer& layer, const LinearOperator<float>& op) {
                ml::Model<float> model = around(layer, op.domain().shape(), device);
                checkLayer(model, op);
                model.save(folder / "model.safetensors");
                auto loaded = ml::Model<float>::load(folder / "model.safetensors", {device, ml::tomographyLayers()});
                checkLayer(loaded, op);
                CHECK(projectorOf(loaded).value().geometry() == projector.geometry());
            };
            check(ml::Projector(projector), projector);
            check(ml::BackProjector(projector), adjoint(projector));
            if (!std::holds_alternative<VectorBeam>(projector.geometry()))
                check(ml::Fbp(projector, {Filter::Hann}), Fbp(projector, {Filter::Hann}));
            const auto normal = adjoint(projector) * projector;
            ml::Model<float> model = around(ml::Operator(normal), normal.domain().shape(), device);
            checkLayer(model, normal);
        }
}

TEST_CASE("operator layers: either precision, and what does not fit") {
    const ml::Operator differences(FiniteDifferences<double>({5}));
    ml::Model<float> model = around(differences, {5}, "cpu");
    checkLayer(model, FiniteDifferences<float>({5}));
    CHECK_FAILS(ShapeError, "of the shape (5)", differences(ml::Input({1, 6})));
    CHECK_FAILS(InputError, "tile", model.predictTiled(random({1, 3, 5}), 2));
    const Folder folder;
    model.save(folder / "model.safetensors");
    CHECK_FAILS(InputError, "'Operator' is unknown", ml::Model<float>::load(folder / "model.safetensors"));
}

TEST_CASE("learned reconstruction: two networks start as FBP, and all three learn to beat it") {
    const ThreadLimit one(1);
    const Projector projector(FanBeam(fullTurn(20), 30, {0.2, {}, 10, 20}), {22, 22});
    Array lines({8, 1, 20, 30});
    Array truths({8, 1, 22, 22});
    for (Index i = 0; i < 8; ++i) {
        truths.slice(i).slice(0).assign(Phantom::ellipses(2.2, i).sample({22, 22}, 0.1));
        lines.slice(i).slice(0).assign(projector(truths.slice(i).slice(0)) + random({20, 30}, i, -0.08, 0.08));
    }
    const Array plain = fbp(projector, lines.slice(0).slice(0));
    std::vector<ml::Model<float>> models;
    models.push_back(ml::models::fbpUNet(projector, {.width = 8, .depth = 2, .scale = 0.3}));
    models.push_back(ml::models::filteredFbp(projector, 7));
    for (ml::Model<float>& model : models)
        CHECK(relativeError(applyModel(projector, lines.slice(0).slice(0), model), plain) < 1e-5);
    const Array errors = models[1].predict(lines) - truths;

    models.push_back(ml::models::learnedPrimalDual(projector, {3, 3, 16, true, 0.3}));
    for (ml::Model<float>& model : models) {
        INFO(model.parameterCount());
        model.compile(ml::MeanSquaredError(), ml::Adam({.learningRate = 1e-2, .schedule = ml::Schedule::cosine()}));
        model.fit(lines, truths, {.epochs = 30, .batchSize = 2, .progress = false});
        CHECK(model.evaluate(lines, truths)["loss"] < 0.7 * dot(errors, errors) / errors.size());
    }
}

TEST_CASE("learned reconstruction: a model takes each slice of its own geometry, and refuses others") {
    const auto with = [](Index views, const FanBeamOptions& options, const Shape& shape) {
        return Projector(FanBeam(fullTurn(views), 16, options), shape);
    };
    const FanBeamOptions own{1, 7.5, 40, 60};
    ml::Model<float> model = ml::models::filteredFbp(with(9, own, {12, 12}), 3);
    const Array lines = random({9, 4, 16});
    CHECK(relativeError(applyModel(with(9, own, {4, 12, 12}), lines, model), fbp(with(9, own, {4, 12, 12}), lines)) <
          1e-5);

    const auto refuses = [&](const char* text, const Projector& other) {
        CHECK_FAILS(InputError, text, applyModel(other, Array(other.range()), model));
    };
    refuses("projections of (9, 16), and the scan has (10, 16)", with(10, own, {12, 12}));
    refuses("a volume of (12, 12)", with(9, own, {13, 13}));
    refuses("the center 7.5, and the scan has 9", with(9, {1, 9, 40, 60}, {12, 12}));
    refuses("source_detector 60", with(9, {1, 7.5, 40, 61}, {12, 12}));
    refuses("angles[1]", Projector(FanBeam(halfTurn(9), 16, own), {12, 12}));
    refuses("the geometry fan, and the scan has parallel", Projector(ParallelBeam(fullTurn(9), 16), {2, 12, 12}));
    model = ml::models::unet();
    refuses("holds no geometry", with(9, own, {12, 12}));
}

} // namespace
} // namespace elsa::test
