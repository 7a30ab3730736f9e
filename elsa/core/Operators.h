#pragma once

#include "elsa/core/LinearOperator.h"

namespace elsa {

/// The transpose of an operator, as an operator.
template <class T>
class Adjoint : public LinearOperator<T> {
public:
    explicit Adjoint(std::shared_ptr<const LinearOperator<T>> original);

    const std::shared_ptr<const LinearOperator<T>>& original() const { return original_; }

protected:
    void applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const override;
    void applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const override;

private:
    std::shared_ptr<const LinearOperator<T>> original_;
};

/// The largest singular value, from below, by power iteration. It stops early once the value has settled.
template <class T>
double operatorNorm(const LinearOperator<T>& op, Index iterations = 100);

extern template class Adjoint<float>;
extern template class Adjoint<double>;

} // namespace elsa
