#include "elsa/core/detail/Text.h"
#include "elsa/solvers/detail/ConjugateGradients.h"

#include <utility>

namespace elsa {

using namespace detail;

// Half-quadratic splitting. Unlike ADMM it keeps no multiplier that could grow, so it is stable with networks that are
// no proximal functions.
template <class T>
DataContainer<T> plugAndPlay(const LinearOperator<T>& op, const DataContainer<T>& y,
                             const std::type_identity_t<Denoiser<T>>& denoiser, std::optional<double> weight,
                             const SolverOptions<T>& options) {
    if (!denoiser)
        fail("plugAndPlay: got no denoiser");
    Problem<T> problem("plugAndPlay", op, y, options, 12);
    const double damping =
        requireWithin("plugAndPlay: the weight", weight.value_or(0.003), 1e-9, 1e9) * problem.squaredNorm();
    // The start is not clamped, since the denoiser knows its noise as it is.
    ConjugateGradients<T> fit(op, problem, options.start.empty() ? problem.start() : options.start);
    DataContainer<T> clean(op.domain());
    for (Index number = 1;; ++number) {
        const DataContainer<T> denoised = denoiser(fit.x);
        if (denoised.shape() != clean.shape())
            fail<ShapeError>("plugAndPlay: the denoiser turned {} into {}", toString(clean.shape()),
                             toString(denoised.shape()));
        const double change = sumOver(clean, [&](Index i) {
            const T before = std::exchange(clean[i], problem.clamped(denoised[i]));
            return square(clean[i] - before);
        });
        op.apply(fit.x.assign(clean), fit.projected);
        if (!problem.goesOn(number, clean, problem.misfit(fit.projected), change))
            return clean;
        fit.restart(false);
        for (int step = 0; step < 10; ++step)
            fit.step(damping, clean.data());
    }
}

template DataContainer<float> plugAndPlay(const LinearOperator<float>&, const DataContainer<float>&,
                                          const Denoiser<float>&, std::optional<double>, const SolverOptions<float>&);
template DataContainer<double> plugAndPlay(const LinearOperator<double>&, const DataContainer<double>&,
                                           const Denoiser<double>&, std::optional<double>,
                                           const SolverOptions<double>&);

} // namespace elsa
