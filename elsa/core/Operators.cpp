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

template <class Entry>
const Entry& firstOf(const std::vector<Entry>& entries) {
    if (entries.empty())
        detail::fail("got no operator, expected at least one");
    return entries.front();
}

void requireSame(const char* what, const DataDescriptor& a, const DataDescriptor& b) {
    if (a.shape() != b.shape())
        detail::fail<ShapeError>("{} must agree, got {} and {}", what, toString(a.shape()), toString(b.shape()));
}

template <class T>
DataDescriptor joinedRanges(const std::vector<SharedOperator<T>>& parts) {
    Index size = 0;
    for (const auto& part : parts)
        size += part->range().size();
    return {size};
}

/// The sum of `count` terms, each of which `term(i, array)` writes.
template <class T, class Term>
void addUp(Index count, DataContainer<T>& result, const Term& term) {
    term(0, result);
    DataContainer<T> next(count > 1 ? result.descriptor() : DataDescriptor());
    for (Index i = 1; i < count; ++i) {
        term(i, next);
        result += next;
    }
}

} // namespace

template <class T>
void SharedOperator<T>::requirePresent() const {
    present(op_);
}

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
Composition<T>::Composition(SharedOperator<T> outer, SharedOperator<T> inner)
    : LinearOperator<T>(inner->domain(), outer->range()), outer_(std::move(outer)), inner_(std::move(inner)) {
    requireSame("in a composition, the outer operator's domain and the inner one's range", outer_->domain(),
                inner_->range());
}

template <class T>
void Composition<T>::applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const {
    outer_->apply(inner_->apply(x), result);
}

template <class T>
void Composition<T>::applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const {
    inner_->applyAdjoint(outer_->applyAdjoint(y), result);
}

template <class T>
LinearCombination<T>::LinearCombination(std::vector<Term> terms)
    : LinearOperator<T>(firstOf(terms).second->domain(), firstOf(terms).second->range()), terms_(std::move(terms)) {
    for (const auto& [factor, op] : terms_) {
        detail::requireWithin("an operator's factor", factor, -1e38, 1e38);
        requireSame("in a sum, the operators' domains", this->domain(), op->domain());
        requireSame("in a sum, the operators' ranges", this->range(), op->range());
    }
}

template <class T>
void LinearCombination<T>::applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const {
    addUp(std::ssize(terms_), result, [&](Index i, DataContainer<T>& term) {
        terms_[i].second->apply(x, term);
        term *= static_cast<T>(terms_[i].first);
    });
}

template <class T>
void LinearCombination<T>::applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const {
    addUp(std::ssize(terms_), result, [&](Index i, DataContainer<T>& term) {
        terms_[i].second->applyAdjoint(y, term);
        term *= static_cast<T>(terms_[i].first);
    });
}

template <class T>
StackedOperator<T>::StackedOperator(std::vector<SharedOperator<T>> parts)
    : LinearOperator<T>(firstOf(parts)->domain(), joinedRanges(parts)), parts_(std::move(parts)) {
    for (const auto& op : parts_)
        requireSame("in a stack, the operators' domains", this->domain(), op->domain());
}

template <class T>
DataContainer<T> StackedOperator<T>::part(const DataContainer<T>& y, Index index) const {
    requireSame("the stack's range and the array", this->range(), y.descriptor());
    detail::requireWithin("the index of the stack's part", index, 0, parts_.size() - 1);
    Index first = 0;
    for (Index i = 0; i < index; ++i)
        first += parts_[i]->range().size();
    return y.slice(first, first + parts_[index]->range().size()).reshaped(parts_[index]->range());
}

template <class T>
void StackedOperator<T>::applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const {
    for (Index i = 0; i < std::ssize(parts_); ++i) {
        DataContainer<T> own = part(result, i);
        parts_[i]->apply(x, own);
    }
}

template <class T>
void StackedOperator<T>::applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const {
    addUp(std::ssize(parts_), result,
          [&](Index i, DataContainer<T>& term) { parts_[i]->applyAdjoint(part(y, i), term); });
}

template <class T>
void IdentityOperator<T>::applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const {
    result.assign(x);
}

template <class T>
void IdentityOperator<T>::applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const {
    result.assign(y);
}

template <class T>
FunctionOperator<T>::FunctionOperator(DataDescriptor domain, DataDescriptor range, Function forward,
                                      Function transposed)
    : LinearOperator<T>(std::move(domain), std::move(range)), forward_(std::move(forward)),
      transposed_(std::move(transposed)) {
    if (!forward_ || !transposed_)
        detail::fail("FunctionOperator: needs both a function and its transpose");
}

// The functions get a view, since `result = a + b` would replace the container instead of filling it.

template <class T>
void FunctionOperator<T>::applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const {
    DataContainer<T> view = result.reshaped(result.descriptor());
    forward_(x, view);
    if (view.data() != result.data())
        result.assign(view);
}

template <class T>
void FunctionOperator<T>::applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const {
    FunctionOperator(this->range(), this->domain(), transposed_, forward_).applyImpl(y, result);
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

template class SharedOperator<float>;
template class SharedOperator<double>;
template class Adjoint<float>;
template class Adjoint<double>;
template class Composition<float>;
template class Composition<double>;
template class LinearCombination<float>;
template class LinearCombination<double>;
template class StackedOperator<float>;
template class StackedOperator<double>;
template class IdentityOperator<float>;
template class IdentityOperator<double>;
template class FunctionOperator<float>;
template class FunctionOperator<double>;
template double operatorNorm(const LinearOperator<float>&, Index);
template double operatorNorm(const LinearOperator<double>&, Index);

} // namespace elsa
