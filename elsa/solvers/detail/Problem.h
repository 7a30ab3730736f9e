#pragma once

#include "elsa/core/Progress.h"
#include "elsa/solvers/Solvers.h"
#include "elsa/solvers/detail/Elements.h"

#include <algorithm>

namespace elsa::detail {

/// What all solvers share: checked data, weights and bounds, and the watch over their iterations.
template <class T>
class Problem {
public:
    Problem(const char* solver, const LinearOperator<T>& op, const DataContainer<T>& y, const SolverOptions<T>& options,
            Index usualIterations);

    Index iterations() const { return iterations_; }
    bool bounded() const { return std::isfinite(low_) || std::isfinite(high_); }
    T clamped(T value) const { return std::clamp(value, low_, high_); }
    /// Whether a value lies on a bound that a move in this direction would cross.
    bool blocked(T value, T direction) const { return direction < 0 ? value <= low_ : value >= high_; }

    T weight(Index i) const { return weights_ != nullptr ? weights_[i] : 1; }
    T data(Index i) const { return weight(i) > 0 ? y_[i] : 0; }
    /// Of A x.
    double misfit(const DataContainer<T>& projected) const;
    /// An upper bound on the squared norm of the weighted operator. It is positive.
    double squaredNorm() const;

    /// Within the bounds.
    DataContainer<T> start() const;

    /// Reports an iteration and its squared change to x, and returns whether to go on.
    bool goesOn(Index number, const DataContainer<T>& x, double cost, double squaredChange);

private:
    std::string solver_;
    const LinearOperator<T>& op_;
    const DataContainer<T>& y_;
    const SolverOptions<T>& options_;
    const T* weights_;
    T low_, high_;
    Index iterations_;
    Index done_ = 0;
    /// A cost far above this one is divergence.
    double usualCost_ = 0;
    std::optional<Progress> progress_;
};

extern template class Problem<float>;
extern template class Problem<double>;

} // namespace elsa::detail
