#pragma once

#include "elsa/core/DataContainer.h"

namespace elsa {

/// A linear map between two grids, and its transpose.
template <class T>
class LinearOperator {
public:
    using Scalar = T;

    LinearOperator(DataDescriptor domain, DataDescriptor range);
    virtual ~LinearOperator() = default;

    const DataDescriptor& domain() const { return domain_; }
    const DataDescriptor& range() const { return range_; }

    DataContainer<T> apply(const DataContainer<T>& x) const;
    DataContainer<T> applyAdjoint(const DataContainer<T>& y) const;
    DataContainer<T> operator()(const DataContainer<T>& x) const { return apply(x); }

    /// These overwrite `result`, which must have the right shape and other memory than the argument.
    void apply(const DataContainer<T>& x, DataContainer<T>& result) const;
    void applyAdjoint(const DataContainer<T>& y, DataContainer<T>& result) const;

protected:
    /// Shapes are checked before these are called. They overwrite every element of `result`.
    virtual void applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const = 0;
    virtual void applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const = 0;

private:
    DataDescriptor domain_;
    DataDescriptor range_;
};

extern template class LinearOperator<float>;
extern template class LinearOperator<double>;

} // namespace elsa
