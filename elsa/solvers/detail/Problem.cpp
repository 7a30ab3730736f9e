#include "elsa/solvers/detail/Problem.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/Operators.h"
#include "elsa/core/detail/Text.h"

namespace elsa::detail {

template <class T>
Problem<T>::Problem(const char* solver, const LinearOperator<T>& op, const DataContainer<T>& y,
                    const SolverOptions<T>& options, Index usualIterations)
    : solver_(solver), op_(op), y_(y), options_(options),
      weights_(options.weights.empty() ? nullptr : options.weights.data()), low_(options.bounds.low),
      high_(options.bounds.high), iterations_(options.iterations.value_or(usualIterations)) {
    const auto requireShape = [&](const char* what, const DataContainer<T>& array, const DataDescriptor& expected) {
        if (array.shape() != expected.shape())
            fail<ShapeError>("{}: the shape of {} is {}, and the operator needs {}", solver_, what,
                             toString(array.shape()), toString(expected.shape()));
    };
    requireShape("the data", y, op.range());
    if (weights_ != nullptr)
        requireShape("the weights", options.weights, op.range());
    if (!options.start.empty())
        requireShape("the start", options.start, op.domain());
    requireWithin(solver_ + ": the number of iterations", iterations_, 1, 1e9);
    requireWithin(solver_ + ": the tolerance", options.tolerance, 0, 1);
    if (!(low_ <= high_) || low_ == INFINITY || high_ == -INFINITY)
        fail("{}: the bounds {:g} and {:g} leave no value; the lower one comes first", solver_, low_, high_);
    if (!std::ranges::all_of(options.weights, [](T value) { return std::isfinite(value) && value >= 0; }))
        fail("{}: the weights must be finite and not negative", solver_);
    if (!allFinite(options.start))
        fail("{}: the start is not finite", solver_);
    usualCost_ = sumOver(y, [&](Index i) { return weight(i) * square(data(i)); }) / 2;
    if (!std::isfinite(usualCost_))
        fail("{}: the data are not finite; give such values the weight 0", solver_);
    if (options.progress)
        progress_.emplace(solver_, iterations_, "iterations");
}

template <class T>
double Problem<T>::misfit(const DataContainer<T>& projected) const {
    return sumOver(y_, [&](Index i) { return weight(i) * square(projected[i] - data(i)); }) / 2;
}

template <class T>
double Problem<T>::squaredNorm() const {
    const auto weigh = [&](DataContainer<T>& y) { forEachOf(y, [&](Index i) { y[i] *= std::sqrt(weight(i)); }); };
    const FunctionOperator<T> weighted(
        op_.domain(), op_.range(),
        [&](const DataContainer<T>& x, DataContainer<T>& result) {
            op_.apply(x, result);
            weigh(result);
        },
        [&](DataContainer<T> y, DataContainer<T>& result) {
            weigh(y);
            op_.applyAdjoint(y, result);
        });
    // The power iteration comes from below.
    const double norm = 1.05 * operatorNorm(weighted, 30);
    if (!std::isfinite(norm))
        fail<NumericError>("{}: the operator gives values that are not finite", solver_);
    return norm > 0 ? square(norm) : 1;
}

template <class T>
DataContainer<T> Problem<T>::start() const {
    DataContainer<T> x(op_.domain());
    forEachOf(x, [&, given = !options_.start.empty()](Index i) { x[i] = clamped(given ? options_.start[i] : 0); });
    return x;
}

template <class T>
bool Problem<T>::goesOn(Index number, const DataContainer<T>& x, double cost, double squaredChange) {
    throwIfInterrupted();
    usualCost_ = done_ == 0 ? std::max(usualCost_, cost) : usualCost_;
    if (!std::isfinite(cost + squaredChange) || (usualCost_ > 0 && cost > 1e4 * usualCost_))
        fail<NumericError>("{} diverges: its cost is {:.3g} in iteration {}; check that the operator's transpose is "
                           "exact, and any function that you gave it",
                           solver_, cost, number);
    if (progress_) {
        progress_->setNote(format("cost {:.4g}", cost));
        progress_->advance(number - done_);
    }
    done_ = number;
    const bool settled = options_.tolerance > 0 && squaredChange < square(options_.tolerance) * dot(x, x);
    Iteration<T> iteration{number, x, cost, settled || number >= iterations_};
    if (options_.callback)
        options_.callback(iteration);
    return !iteration.last && number < iterations_;
}

template class Problem<float>;
template class Problem<double>;

} // namespace elsa::detail
