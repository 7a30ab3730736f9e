#include "elsa/ml/layers/Shaping.h"

#include "elsa/ml/layers/detail/Builtins.h"
#include "elsa/ml/layers/detail/ShapingSpecs.h"

#include <algorithm>

namespace elsa::ml {
namespace detail {

ReshapeSpec::ReshapeSpec(Shape sampleShape) : target(std::move(sampleShape)) {
    if (target.empty() || std::ranges::count(target, any) > 1)
        fail("Reshape: needs a shape with at most one open size, got {}", toString(target));
    for (const Index size : target)
        requireCount("a size", size == any ? 1 : size);
}

Shape ReshapeSpec::outputShape(const std::vector<Shape>& inputs) const {
    const Shape& input = only(inputs);
    Shape output = target;
    if (const Shape sample(input.begin() + 1, input.end()); std::ranges::count(sample, any) == 0) {
        Shape known = target;
        std::erase(known, any);
        std::ranges::replace(output, any, elementCount(sample) / elementCount(known));
        if (elementCount(output) != elementCount(sample))
            fail<ShapeError>("samples of the input {} do not have the size of {}", toString(input), toString(target));
    } else if (target[0] == any) {
        fail<ShapeError>("needs known image sizes, got {}; fix them in Input, or pool globally", toString(input));
    }
    output.insert(output.begin(), input[0]);
    return output;
}

SliceSpec::SliceSpec(Range range) : channels(range) {
    if (range.begin < 0 || range.begin >= range.end)
        fail("Slice: expected 0 <= begin < end, got {} and {}", range.begin, range.end);
}

Shape SliceSpec::outputShape(const std::vector<Shape>& inputs) const {
    Shape shape = only(inputs);
    if (channels.end > shape[1])
        fail<ShapeError>("the channels {}:{} lie outside the input {}", channels.begin, channels.end, toString(shape));
    shape[1] = channels.size();
    return shape;
}

void registerShaping(LayerRegistry& registry) {
    registry.add("Flatten", buildPlain<Flatten>);
    registry.add("Reshape", [](const Config& config, const std::string& name) {
        return Reshape(config.integers("shape"), {name});
    });
    registry.add("Slice", [](const Config& config, const std::string& name) {
        return Slice(config.integer("begin"), config.integer("end"), {name});
    });
}

} // namespace detail

Flatten::Flatten(const NameOptions& options) : Layer(std::make_shared<detail::ReshapeSpec>(Shape{any}), options.name) {}

Reshape::Reshape(const Shape& shape, const NameOptions& options)
    : Layer(std::make_shared<detail::ReshapeSpec>(shape), options.name) {}

Slice::Slice(Index begin, Index end, const NameOptions& options)
    : Layer(std::make_shared<detail::SliceSpec>(Range{begin, end}), options.name) {}

} // namespace elsa::ml
