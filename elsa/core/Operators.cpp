#include "elsa/core/Operators.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Random.h"
#include "elsa/core/detail/Text.h"

#include <utility>

namespace elsa {
namespace {

template <class T>
const LinearOperator<T>& present(const std::shared_ptr<const LinearOperator<T>>& op) {
    if (!op)
        detail::fail("got a null pointer, expected an operator");
    return *op;
}

} // namespace

template <class T>
Adjoint<T>::Adjoint(std::shared_ptr<const LinearOperator<T>> original)
    : LinearOperator<T>(present(original).range(), present(original).domain()), original_(std::move(original)) {}

template <class T>
void Adjoint<T>::applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const {
    original_->applyAdjoint(x, result);
}

template <class T>
void Adjoint<T>::applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const {
    original_->apply(y, result);
}

template <class T>
double operatorNorm(const LinearOperator<T>& op, Index iterations) {
    detail::requireWithin("the number of iterations", iterations, 1, 1e9);
    DataContainer<T> x(op.domain());
    DataContainer<T> y(op.range());
    // Noise has a part along every vector, and the offset a large one along a projector's first.
    detail::Random random(0);
    for (T& value : x)
        value = static_cast<T>(random.uniform(-0.5, 1));

    const auto normalize = [](DataContainer<T>& values) {
        const double length = std::sqrt(dot(values, values));
        values *= static_cast<T>(length > 0 ? 1 / length : 0);
        return length;
    };
    normalize(x);
    double norm = 0;
    for (Index iteration = 0; iteration < iterations; ++iteration) {
        throwIfInterrupted();
        op.apply(x, y);
        normalize(y);
        op.applyAdjoint(y, x);
        if (const double before = std::exchange(norm, normalize(x)); norm - before <= 1e-6 * norm)
            break;
    }
    return norm;
}

template class Adjoint<float>;
template class Adjoint<double>;
template double operatorNorm(const LinearOperator<float>&, Index);
template double operatorNorm(const LinearOperator<double>&, Index);

} // namespace elsa
