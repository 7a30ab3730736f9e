#include "elsa/solvers/detail/ConjugateGradients.h"

namespace elsa {
namespace {

using namespace detail;

/// A round runs free of the bounds, on the values that are not pinned to them. Its end is clamped, and the best point
/// on the way there is taken. If that gains nothing the next round is a single step, which always leads downhill.
template <class T>
void runBounded(const LinearOperator<T>& op, Problem<T>& problem, ConjugateGradients<T>& solver) {
    constexpr Index longRound = 5;
    DataContainer<T>& x = solver.x;
    DataContainer<T>& projected = solver.projected;
    for (Index number = 0, round = longRound;;) {
        const DataContainer<T> before = x;
        const DataContainer<T> projectedBefore = projected;
        solver.restart(true);
        for (const Index end = std::min(number + round, problem.iterations()); number < end; ++number)
            solver.step();
        forEachOf(x, [&](Index i) { x[i] = problem.clamped(x[i]) - before[i]; });
        op.apply(x, projected);
        const double slope = sumOver(projected, [&](Index i) {
            return problem.weight(i) * (problem.data(i) - projectedBefore[i]) * projected[i];
        });
        const double curvature = sumOver(projected, [&](Index i) { return problem.weight(i) * square(projected[i]); });
        const double share = curvature == 0 ? 0 : std::clamp(slope / curvature, 0.0, 1.0);
        const bool stalled = share < 0.05 && round > 1;
        const double change = stalled ? dot(x, x) : square(share) * dot(x, x);
        forEachOf(x, [&](Index i) { x[i] = problem.clamped(before[i] + share * x[i]); });
        forEachOf(projected, [&](Index i) { projected[i] = projectedBefore[i] + share * projected[i]; });
        round = stalled ? 1 : longRound;
        if (!problem.goesOn(number, x, problem.misfit(projected), change))
            return;
    }
}

} // namespace

template <class T>
DataContainer<T> cgls(const LinearOperator<T>& op, const DataContainer<T>& y, const SolverOptions<T>& options) {
    Problem<T> problem("cgls", op, y, options, 20);
    ConjugateGradients<T> solver(op, problem, problem.start());
    if (problem.bounded())
        runBounded(op, problem, solver);
    else
        for (Index number = 1;; ++number)
            if (const double change = solver.step();
                !problem.goesOn(number, solver.x, problem.misfit(solver.projected), change))
                break;
    return std::move(solver.x);
}

template DataContainer<float> cgls(const LinearOperator<float>&, const DataContainer<float>&,
                                   const SolverOptions<float>&);
template DataContainer<double> cgls(const LinearOperator<double>&, const DataContainer<double>&,
                                    const SolverOptions<double>&);

} // namespace elsa
