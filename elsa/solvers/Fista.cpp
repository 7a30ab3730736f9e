#include "elsa/core/detail/Text.h"
#include "elsa/solvers/detail/Problem.h"

#include <utility>

namespace elsa {

using namespace detail;

template <class T>
Proximal<T> softThreshold(double weight) {
    requireWithin("the weight of the threshold", weight, 0, 1e30);
    return [weight](DataContainer<T>& x, double step) {
        forEachOf(x, [&, limit = static_cast<T>(weight * step)](Index i) { x[i] -= std::clamp(x[i], -limit, limit); });
    };
}

template <class T>
DataContainer<T> fista(const LinearOperator<T>& op, const DataContainer<T>& y, const SolverOptions<T>& options,
                       const std::type_identity_t<Proximal<T>>& proximal) {
    Problem<T> problem("fista", op, y, options, 100);
    const double step = 1 / problem.squaredNorm();
    DataContainer<T> x = problem.start();
    DataContainer<T> projected = op(x);
    // The point beyond x from which the next step is taken, and A times it.
    DataContainer<T> ahead = x;
    DataContainer<T> projectedAhead = projected;
    DataContainer<T> next(op.domain());
    double speed = 1;
    for (Index number = 1;; ++number) {
        forEachOf(y, [&](Index i) { projectedAhead[i] = problem.weight(i) * (projectedAhead[i] - problem.data(i)); });
        op.applyAdjoint(projectedAhead, next);
        forEachOf(x, [&](Index i) { next[i] = ahead[i] - step * next[i]; });
        if (proximal)
            proximal(next, step);
        if (next.shape() != x.shape())
            fail<ShapeError>("fista: the proximal function turned {} into {}", toString(x.shape()),
                             toString(next.shape()));
        forEachOf(x, [&](Index i) { next[i] = problem.clamped(next[i]); });

        // O'Donoghue and Candès (2015): momentum that has begun to lead uphill is dropped.
        if (sumOver(x, [&](Index i) { return double{ahead[i] - next[i]} * (next[i] - x[i]); }) > 0)
            speed = 1;
        const double before = std::exchange(speed, (1 + std::sqrt(1 + 4 * speed * speed)) / 2);
        const double momentum = (before - 1) / speed;
        const double change = sumOver(x, [&](Index i) {
            const T move = next[i] - std::exchange(x[i], next[i]);
            ahead[i] = x[i] + momentum * move;
            return square(move);
        });
        op.apply(x, projectedAhead);
        forEachOf(y, [&](Index i) {
            projectedAhead[i] += momentum * (projectedAhead[i] - std::exchange(projected[i], projectedAhead[i]));
        });
        if (!problem.goesOn(number, x, problem.misfit(projected), change))
            return x;
    }
}

template Proximal<float> softThreshold(double);
template Proximal<double> softThreshold(double);
template DataContainer<float> fista(const LinearOperator<float>&, const DataContainer<float>&,
                                    const SolverOptions<float>&, const Proximal<float>&);
template DataContainer<double> fista(const LinearOperator<double>&, const DataContainer<double>&,
                                     const SolverOptions<double>&, const Proximal<double>&);

} // namespace elsa
