#include "elsa/ml/layers/Pooling.h"

#include "elsa/ml/layers/detail/Builtins.h"
#include "elsa/ml/layers/detail/PoolingSpec.h"

namespace elsa::ml {
namespace detail {
namespace {

std::shared_ptr<PoolingSpec> pooling(Index rank, bool maximum, const Sizes& size, const PoolingOptions& options) {
    const Sizes& stride = options.stride.values.empty() ? size : options.stride;
    return std::make_shared<PoolingSpec>(maximum, Window(rank, size, stride, 1, options.padding));
}

} // namespace

PoolingSpec::PoolingSpec(bool takesMaximum, std::optional<Window> slidingWindow)
    : maximum(takesMaximum), window(std::move(slidingWindow)) {
    for (Index axis = 0; window && axis < window->rank(); ++axis)
        if (std::max(window->before[axis], window->after[axis]) >= window->kernel[axis])
            fail("pooling: the padding must be smaller than the window {}", toString(window->kernel));
}

std::string PoolingSpec::type() const {
    return window ? format("{}Pooling{}D", maximum ? "Max" : "Average", window->rank()) : "GlobalAveragePooling";
}

Shape PoolingSpec::outputShape(const std::vector<Shape>& inputs) const {
    if (window)
        return window->outputShape(only(inputs, window->rank()));
    const Shape& input = only(inputs);
    if (input.size() < 3)
        fail<ShapeError>("expected an input with image axes, got {}", toString(input));
    return {input[0], input[1]};
}

std::optional<Footprint> PoolingSpec::footprint(const Shape& input, Index axis) const {
    return window ? std::optional(window->footprint(input, axis)) : std::nullopt;
}

std::vector<WindowAxis> PoolingSpec::axes(const Shape& input) const {
    std::vector<WindowAxis> result;
    for (Index axis = 0; axis + 2 < std::ssize(input); ++axis)
        result.push_back(window ? window->along(axis, input[axis + 2]) : WindowAxis{.kernel = input[axis + 2]});
    return result;
}

void registerPoolings(LayerRegistry& registry) {
    for (const Index rank : {1, 2, 3})
        for (const bool maximum : {false, true})
            registry.add(pooling(rank, maximum, 1, {})->type(), [=](const Config& config, const std::string& name) {
                const PoolingOptions options{.stride = config.integers("stride"), .padding = paddingFrom(config)};
                return Layer(pooling(rank, maximum, config.integers("kernel"), options), name);
            });
    registry.add("GlobalAveragePooling", buildPlain<GlobalAveragePooling>);
}

} // namespace detail

template <int Rank>
MaxPooling<Rank>::MaxPooling(const Sizes& size, const PoolingOptions& options)
    : Layer(detail::pooling(Rank, true, size, options), options.name) {}

template <int Rank>
AveragePooling<Rank>::AveragePooling(const Sizes& size, const PoolingOptions& options)
    : Layer(detail::pooling(Rank, false, size, options), options.name) {}

GlobalAveragePooling::GlobalAveragePooling(const NameOptions& options)
    : Layer(std::make_shared<detail::PoolingSpec>(false, std::nullopt), options.name) {}

template class MaxPooling<1>;
template class MaxPooling<2>;
template class MaxPooling<3>;
template class AveragePooling<1>;
template class AveragePooling<2>;
template class AveragePooling<3>;

} // namespace elsa::ml
