#include "elsa/restoration/detail/Drafter.h"

#include "elsa/projectors/Fbp.h"
#include "elsa/restoration/detail/TvDenoiser.h"

namespace elsa::detail {

Draft draftOf(DataContainer<float> noisy, double error, bool acrossSlices) {
    DataContainer<float> estimate(noisy.descriptor());
    TvDenoiser(noisy.shape(), 0.7 * error, false, acrossSlices).apply(noisy, 24, estimate);
    noisy -= estimate;
    return {std::move(estimate), std::move(noisy)};
}

Draft Drafter::operator()(const Projector& projector, const DataContainer<float>& lines) const {
    if (!solver_)
        return draftOf(fbp(projector, lines, {filter_}), error_);
    QuickTv::Fit fit = solver_->solve(projector, lines, iterations_, false);
    return {std::move(fit.volume), fbp(projector, fit.residual, {filter_})};
}

} // namespace elsa::detail
