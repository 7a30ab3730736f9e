#pragma once

#include "elsa/core/LinearOperator.h"

#include <functional>

namespace elsa {

/// Holds any operator: a copy of one, or one that is shared.
template <class T>
class SharedOperator {
public:
    template <std::derived_from<LinearOperator<T>> Op>
    SharedOperator(Op op) : SharedOperator(std::make_shared<const Op>(std::move(op))) {}
    template <std::derived_from<LinearOperator<T>> Op>
    SharedOperator(std::shared_ptr<Op> op) : op_(std::move(op)) {
        requirePresent();
    }

    const LinearOperator<T>* operator->() const { return op_.get(); }
    const std::shared_ptr<const LinearOperator<T>>& pointer() const { return op_; }

private:
    void requirePresent() const;

    std::shared_ptr<const LinearOperator<T>> op_;
};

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

/// `outer(inner(x))`
template <class T>
class Composition : public LinearOperator<T> {
public:
    Composition(SharedOperator<T> outer, SharedOperator<T> inner);

    const SharedOperator<T>& outer() const { return outer_; }
    const SharedOperator<T>& inner() const { return inner_; }

protected:
    void applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const override;
    void applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const override;

private:
    SharedOperator<T> outer_, inner_;
};

/// The sum of operators of one shape, each times its factor.
template <class T>
class LinearCombination : public LinearOperator<T> {
public:
    using Term = std::pair<double, SharedOperator<T>>;

    explicit LinearCombination(std::vector<Term> terms);

    const std::vector<Term>& terms() const { return terms_; }

protected:
    void applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const override;
    void applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const override;

private:
    std::vector<Term> terms_;
};

/// Operators with one domain. Their results follow each other in one flat array.
template <class T>
class StackedOperator : public LinearOperator<T> {
public:
    explicit StackedOperator(std::vector<SharedOperator<T>> parts);

    const std::vector<SharedOperator<T>>& parts() const { return parts_; }
    /// The values of one operator within an array of the range, in its own shape and without a copy.
    DataContainer<T> part(const DataContainer<T>& y, Index index) const;

protected:
    void applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const override;
    void applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const override;

private:
    std::vector<SharedOperator<T>> parts_;
};

template <class T>
class IdentityOperator : public LinearOperator<T> {
public:
    explicit IdentityOperator(const DataDescriptor& domain) : LinearOperator<T>(domain, domain) {}

protected:
    void applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const override;
    void applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const override;
};

/// An operator from two functions, which overwrite their second argument.
template <class T>
class FunctionOperator : public LinearOperator<T> {
public:
    using Function = std::function<void(const DataContainer<T>& argument, DataContainer<T>& result)>;

    FunctionOperator(DataDescriptor domain, DataDescriptor range, Function forward, Function transposed);

protected:
    void applyImpl(const DataContainer<T>& x, DataContainer<T>& result) const override;
    void applyAdjointImpl(const DataContainer<T>& y, DataContainer<T>& result) const override;

private:
    Function forward_, transposed_;
};

template <class Op>
concept AnyLinearOperator = std::derived_from<Op, LinearOperator<typename Op::Scalar>>;

// These copy their operands: `adjoint(A) * A + 0.1 * IdentityOperator<float>(A.domain())`.

template <AnyLinearOperator A>
Adjoint<typename A::Scalar> adjoint(const A& a) {
    return Adjoint<typename A::Scalar>(std::make_shared<const A>(a));
}

template <AnyLinearOperator A, AnyLinearOperator B>
Composition<typename A::Scalar> operator*(const A& outer, const B& inner) {
    return {outer, inner};
}

template <AnyLinearOperator A>
LinearCombination<typename A::Scalar> operator*(double factor, const A& a) {
    return LinearCombination<typename A::Scalar>({{factor, a}});
}

template <AnyLinearOperator A, AnyLinearOperator B>
LinearCombination<typename A::Scalar> operator+(const A& a, const B& b) {
    return LinearCombination<typename A::Scalar>({{1, a}, {1, b}});
}

template <AnyLinearOperator A, AnyLinearOperator B>
LinearCombination<typename A::Scalar> operator-(const A& a, const B& b) {
    return LinearCombination<typename A::Scalar>({{1, a}, {-1, b}});
}

/// The largest singular value, from below, by power iteration. It stops early once the value has settled.
template <class T>
double operatorNorm(const LinearOperator<T>& op, Index iterations = 100);

extern template class SharedOperator<float>;
extern template class SharedOperator<double>;
extern template class Adjoint<float>;
extern template class Adjoint<double>;
extern template class Composition<float>;
extern template class Composition<double>;
extern template class LinearCombination<float>;
extern template class LinearCombination<double>;
extern template class StackedOperator<float>;
extern template class StackedOperator<double>;
extern template class IdentityOperator<float>;
extern template class IdentityOperator<double>;
extern template class FunctionOperator<float>;
extern template class FunctionOperator<double>;

} // namespace elsa
