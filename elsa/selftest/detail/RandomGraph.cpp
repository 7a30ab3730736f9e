#include "elsa/core/detail/Random.h"
#include "elsa/core/detail/Text.h"
#include "elsa/selftest/detail/Conformance.h"

namespace elsa::detail {
namespace {

using namespace ml;

/// Grows a pool of tensors of one image size. Each new layer reads any of them.
class Grower {
public:
    Grower(std::vector<Tensor> inputs, std::uint64_t seed) : pool_(std::move(inputs)), random_(seed) {}

    std::vector<Tensor> grow() {
        pool_.push_back(Concatenate()(pool_));
        for (Index count = 5 + random_.below(8); count > 0; --count)
            pool_.push_back(next(random_.below(2) == 0 ? pool_.back() : pick()));
        return {Concatenate()({pool_.back(), pool_[2]}), pick()};
    }

private:
    Tensor pick() { return pool_[random_.below(std::ssize(pool_))]; }
    Index channels() { return std::array{1, 3, 8, 16, 17, 32}[random_.below(6)]; }
    Activation activation() { return static_cast<Activation::Kind>(random_.below(10)); }

    /// Another tensor of the pool, with the channels of `x`.
    Tensor partner(const Tensor& x) {
        const Tensor other = pick();
        return other.shape() == x.shape() ? other : Conv2D(x.shape()[1], 1)(other);
    }

    Tensor next(const Tensor& x) {
        const Index own = x.shape()[1];
        switch (random_.below(12)) {
        case 0:
            return Sum()({x, partner(x)});
        case 1:
            return Multiply()({Activation(Activation::Tanh)(partner(x)), x});
        case 2:
            return Slice(own / 2, own + 1)(Concatenate()({x, pick()}));
        case 3:
            return BatchNorm({.epsilon = 0.01, .activation = activation()})(x);
        case 4:
            return activation()(x);
        case 5:
            return UpSampling2D()(MaxPooling2D()(x));
        case 6:
            return Conv2DTranspose(channels(), 2, {.stride = 2})(AveragePooling2D()(x));
        case 7:
            return Subtract()({Dropout(0.2)(x), x});
        case 8:
            return Conv2D(channels(), 3).freeze()(x);
        case 9: {
            const Conv2D& shared =
                shared_.try_emplace(own, own, 3, ConvOptions{.activation = activation()}).first->second;
            return shared(shared(x));
        }
        default:
            const Index filters = channels();
            return Conv2D(filters, 3, {.activation = activation()})(x);
        }
    }

    std::vector<Tensor> pool_;
    Random random_;
    std::map<Index, Conv2D> shared_;
};

template <int Rank>
ConformanceRow randomWindowOf(Random random, const std::string& name) {
    const auto sizes = [&](Index low, Index high) {
        Shape values(Rank);
        for (Index& value : values)
            value = low + random.below(high - low + 1);
        return random.below(2) == 0 ? values : Shape(Rank, values[0]);
    };
    const Index kind = random.below(5);
    const Index groups = std::array{1, 1, 1, 1, 2, 8}[random.below(6)];
    const auto channels = [&] { return groups * std::array{1, 2, 3, 4, 8, 16, 17, 32}[random.below(8 - groups / 2)]; };
    const Shape kernel = sizes(1, Rank == 3 ? 3 : 4);
    ConvOptions options{
        .stride = sizes(1, 1 + random.below(3)), .dilation = sizes(1, 1 + random.below(2)), .groups = groups};
    const Index reach = std::ranges::min(kernel) - 1;
    options.padding =
        std::array<Padding, 3>{Padding::Same, Padding::Valid, {sizes(0, reach), sizes(0, reach)}}[random.below(3)];
    options.bias = random.below(4) > 0;
    if (kind == 1)
        options.outputPadding = random.below(std::ranges::min(options.stride.values));

    Shape input = sizes(7, Rank == 3 ? 8 : Rank == 2 ? 20 : 70);
    input.insert(input.begin(), {1 + random.below(3), channels()});
    const Index filters = channels();
    const PoolingOptions pooling{options.stride, options.padding};
    return {name, {input}, [=](const std::vector<Tensor>& x) {
                const Layer layer = kind == 0   ? (filters % 2 == 0 ? Layer(MaxPooling<Rank>(kernel, pooling))
                                                                    : AveragePooling<Rank>(kernel, pooling))
                                    : kind == 1 ? Layer(ConvTranspose<Rank>(filters, kernel, options))
                                                : Conv<Rank>(filters, kernel, options);
                return std::vector{layer(x)};
            }};
}

} // namespace

ConformanceRow randomWindow(std::uint64_t seed) {
    const auto make = std::array{randomWindowOf<1>, randomWindowOf<2>, randomWindowOf<2>,
                                 randomWindowOf<2>, randomWindowOf<2>, randomWindowOf<3>}[seed % 6];
    return make(Random(seed), format("random window {}", seed));
}

ConformanceRow randomGraph(std::uint64_t seed) {
    const Index batch = seed % 2 == 0 ? 1 : 3;
    return {format("random graph {}", seed),
            {{batch, 1, 6, 10}, {batch, 7, 6, 10}},
            [=](const std::vector<Tensor>& inputs) { return Grower(inputs, seed).grow(); }};
}

} // namespace elsa::detail
