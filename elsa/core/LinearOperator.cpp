#include "elsa/core/LinearOperator.h"

#include "elsa/core/detail/Text.h"

#include <functional>

namespace elsa {
namespace {

template <class T>
void check(const char* operation, const DataContainer<T>& argument, const DataDescriptor& from,
           const DataContainer<T>& result, const DataDescriptor& to) {
    if (argument.shape() != from.shape() || result.shape() != to.shape())
        detail::fail<ShapeError>("{}: the operator maps {} to {}, got {} and {}", operation, toString(from.shape()),
                                 toString(to.shape()), toString(argument.shape()), toString(result.shape()));
    const std::less<const T*> before;
    if (before(argument.begin(), result.end()) && before(result.begin(), argument.end()))
        detail::fail("{}: the result must not share memory with the argument", operation);
}

} // namespace

template <class T>
LinearOperator<T>::LinearOperator(DataDescriptor domain, DataDescriptor range)
    : domain_(std::move(domain)), range_(std::move(range)) {}

template <class T>
DataContainer<T> LinearOperator<T>::apply(const DataContainer<T>& x) const {
    DataContainer<T> result(range_);
    apply(x, result);
    return result;
}

template <class T>
DataContainer<T> LinearOperator<T>::applyAdjoint(const DataContainer<T>& y) const {
    DataContainer<T> result(domain_);
    applyAdjoint(y, result);
    return result;
}

template <class T>
void LinearOperator<T>::apply(const DataContainer<T>& x, DataContainer<T>& result) const {
    check("apply", x, domain_, result, range_);
    applyImpl(x, result);
}

template <class T>
void LinearOperator<T>::applyAdjoint(const DataContainer<T>& y, DataContainer<T>& result) const {
    check("applyAdjoint", y, range_, result, domain_);
    applyAdjointImpl(y, result);
}

template class LinearOperator<float>;
template class LinearOperator<double>;

} // namespace elsa
