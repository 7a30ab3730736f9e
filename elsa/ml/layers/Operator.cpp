#include "elsa/ml/layers/Operator.h"

#include "elsa/ml/layers/detail/OperatorSpec.h"

namespace elsa::ml {
namespace detail {

OperatorSpec::OperatorSpec(Either given, std::string typeName, Config stored, OnDevice resident)
    : op(std::move(given)), kind(std::move(typeName)), options(std::move(stored)), onDevice(std::move(resident)) {}

Shape OperatorSpec::outputShape(const std::vector<Shape>& inputs) const {
    const Shape& input = only(inputs);
    auto [domain, range] =
        std::visit([](const auto& held) { return std::pair{held->domain().shape(), held->range().shape()}; }, op);
    if (!merge(Shape(input.begin() + 2, input.end()), domain))
        fail<ShapeError>("takes a batch of channels of the shape {}, got the input {}", toString(domain),
                         toString(input));
    range.insert(range.begin(), input.begin(), input.begin() + 2);
    return range;
}

} // namespace detail

Operator::Operator(SharedOperator<float> op, const NameOptions& options)
    : Layer(std::make_shared<detail::OperatorSpec>(std::move(op)), options.name) {}

Operator::Operator(SharedOperator<double> op, const NameOptions& options)
    : Layer(std::make_shared<detail::OperatorSpec>(std::move(op)), options.name) {}

} // namespace elsa::ml
