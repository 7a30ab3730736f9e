#pragma once

#include "elsa/core/LinearOperator.h"

namespace elsa {

/// The gradient, from an array to (axis, ...): each element's successor less itself, and 0 at the last one. The
/// spacing is not used.
template <class T>
class FiniteDifferences : public LinearOperator<T> {
public:
    explicit FiniteDifferences(const DataDescriptor& domain);

protected:
    void applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const override;
    void applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const override;
};

/// The sum of the lengths of that gradient.
template <class T>
double totalVariation(const DataContainer<T>& x);

extern template class FiniteDifferences<float>;
extern template class FiniteDifferences<double>;

} // namespace elsa
