#include "elsa/ml.h"
#include "elsa/ml/graph/detail/Tiling.h"
#include "elsa/ml/training/detail/ModelState.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

using namespace ml;

TEST_CASE("memory: training keeps one tensor for each batch normalisation, not two") {
    const auto arena = [](Index depth) {
        auto model = models::dncnn({.depth = depth, .width = 16}, {.device = "cpu"});
        model.compile(MeanSquaredError(), Adam());
        const ml::detail::PlanKey key{.inputs = {{4, 1, 64, 64}}, .training = true, .loss = true, .backward = true};
        return static_cast<double>(model.state().network.plan(key).program.arenaBytes);
    };
    CHECK((arena(16) - arena(6)) / 10 < 1.1 * 4 * 16 * 64 * 64 * sizeof(float));
}

TEST_CASE("memory: the preferred tile follows the cache and the network's width") {
    const Shape input{1, 1, 2048, 2048};
    const auto tile = [&](Index width, double cached, double most) {
        return ml::detail::tileWithin(models::unet({.width = width, .depth = 1}).state().graph(), input, cached, most);
    };
    // At its widest, such a U-Net holds two tensors of `width` channels and their concatenation.
    const Index usual = tile(16, 8e6, 1e9);
    CHECK(usual * usual * 4 * 16 <= 8e6);
    CHECK(usual * usual * 4 * 16 > 8e6 / 4);
    CHECK(tile(64, 32e6, 1e9) < tile(16, 32e6, 1e9));
    CHECK(tile(16, 32e6, 1e9) > usual);
    // Tiles that fit a tiny cache would be mostly overlap, so the memory's limit decides.
    CHECK(tile(16, 1e5, 8e6) == usual);

    auto model = models::unet({.width = 8, .depth = 1});
    const Array x = random({1, 1, 40, 700});
    CHECK(relativeError(model.predictTiled(x, model.preferredTile(x.shape())), model.predict(x)) < 1e-5);
    CHECK_FAILS(ShapeError, "one image", Sequential<float>({3}, {Dense(2)}).preferredTile({1, 3}));
}

} // namespace
} // namespace elsa::test
