#include "elsa/core/detail/Text.h"
#include "elsa/solvers/detail/Problem.h"

namespace elsa {

using namespace detail;

template <class T>
DataContainer<T> sirt(const LinearOperator<T>& op, const DataContainer<T>& y, const SolverOptions<T>& options) {
    Problem<T> problem("sirt", op, y, options, 200);
    DataContainer<T> update(op.domain());
    DataContainer<T> residual(op.range());
    forEachOf(y, [&](Index i) { residual[i] = problem.weight(i); });
    DataContainer<T> ofRows = op(update.fill(1));
    DataContainer<T> ofColumns = op.applyAdjoint(residual);
    for (DataContainer<T>* sums : {&ofRows, &ofColumns}) {
        const auto [least, most] = std::ranges::minmax(*sums);
        if (least < -1e-4 * most || !(most > 0))
            fail("sirt: needs an operator whose rows and columns have positive sums, as a projector's; use cgls");
        // What only grazes the volume or the beam would get a huge step from rounding alone.
        forEachOf(*sums, [&, floor = 1e-6 * most](Index i) { (*sums)[i] = (*sums)[i] > floor ? 1 / (*sums)[i] : 0; });
    }

    DataContainer<T> x = problem.start();
    const auto weighResidual = [&] {
        op.apply(x, residual);
        const double squares = sumOver(y, [&](Index i) {
            const double difference = problem.data(i) - residual[i];
            residual[i] = problem.weight(i) * ofRows[i] * difference;
            return residual[i] * difference;
        });
        return squares / 2;
    };
    weighResidual();
    for (Index number = 1;; ++number) {
        op.applyAdjoint(residual, update);
        const double change = sumOver(x, [&](Index i) {
            const T before = x[i];
            x[i] = problem.clamped(before + ofColumns[i] * update[i]);
            return square(x[i] - before);
        });
        if (!problem.goesOn(number, x, weighResidual(), change))
            return x;
    }
}

template DataContainer<float> sirt(const LinearOperator<float>&, const DataContainer<float>&,
                                   const SolverOptions<float>&);
template DataContainer<double> sirt(const LinearOperator<double>&, const DataContainer<double>&,
                                    const SolverOptions<double>&);

} // namespace elsa
