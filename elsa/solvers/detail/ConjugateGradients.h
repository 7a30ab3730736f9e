#pragma once

#include "elsa/solvers/detail/Problem.h"

namespace elsa::detail {

/// Minimises the misfit plus ½ damping ‖x - anchor‖². It keeps `projected` equal to A x.
template <class T>
class ConjugateGradients {
public:
    ConjugateGradients(const LinearOperator<T>& op, const Problem<T>& problem, DataContainer<T> start)
        : x(std::move(start)), projected(op(x)), op_(op), problem_(problem), downhill_(op.domain()),
          direction_(op.domain()), scratch_(op.range()) {}

    /// The next step goes straight downhill. If `pinned`, the values that press against a bound then stay there.
    void restart(bool pinned) {
        squares_ = 0;
        pinned_.assign(pinned ? x.size() : 0, 0);
    }

    /// Returns the square of its length.
    double step(double damping = 0, const T* anchor = nullptr) {
        forEachOf(scratch_, [&](Index i) { scratch_[i] = problem_.weight(i) * (problem_.data(i) - projected[i]); });
        op_.applyAdjoint(scratch_, downhill_);
        const double squares = sumOver(x, [&](Index i) {
            if (anchor != nullptr)
                downhill_[i] += damping * (anchor[i] - x[i]);
            if (!pinned_.empty() && squares_ == 0)
                pinned_[i] = problem_.blocked(x[i], downhill_[i]);
            if (!pinned_.empty() && pinned_[i])
                downhill_[i] = 0;
            return square(downhill_[i]);
        });
        const double keep = squares_ > 0 ? squares / squares_ : 0;
        squares_ = squares;
        forEachOf(x, [&](Index i) { direction_[i] = downhill_[i] + keep * direction_[i]; });
        op_.apply(direction_, scratch_);

        // The exact line search keeps it stable where rounding has made the directions lose their conjugacy.
        const double length = dot(direction_, direction_);
        const double curvature =
            sumOver(scratch_, [&](Index i) { return problem_.weight(i) * square(scratch_[i]); }) + damping * length;
        const double size = curvature == 0 ? 0 : dot(downhill_, direction_) / curvature;
        forEachOf(x, [&](Index i) { x[i] += size * direction_[i]; });
        forEachOf(projected, [&](Index i) { projected[i] += size * scratch_[i]; });
        return size * size * length;
    }

    DataContainer<T> x, projected;

private:
    const LinearOperator<T>& op_;
    const Problem<T>& problem_;
    DataContainer<T> downhill_, direction_, scratch_;
    std::vector<char> pinned_;
    double squares_ = 0;
};

} // namespace elsa::detail
