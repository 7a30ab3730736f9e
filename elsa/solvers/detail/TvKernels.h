#pragma once

// The elementwise steps of the two methods for total variation.

#include "elsa/solvers/detail/StepKernels.h"

namespace elsa::detail {

/// The length of one vector in a field (component, position).
template <class T>
struct Lengths {
    ELSA_HOST_DEVICE double term(Index i) const {
        double sum = 0;
        for (Index component = 0; component < components; ++component)
            sum += square(field[component * positions + i]);
        return std::sqrt(sum);
    }

    const T* field;
    Index components, positions;
};

/// Each variable of the plain method goes this many times as far as its step would take it. The three steps give the
/// squares of their moves.
inline constexpr double relaxation = 1.8;

/// `next` and `scratch` come with the two dual variables' parts of the gradient, and leave with the new iterate and
/// with one more step ahead.
template <class T>
struct PrimalStep {
    ELSA_HOST_DEVICE double term(Index i) const {
        next[i] = given.clamped(x[i] - step * (next[i] + scratch[i]));
        const T move = next[i] - x[i];
        scratch[i] = next[i] + move;
        x[i] += T(relaxation) * move;
        return square(move);
    }

    Given<T> given;
    T* x;
    T* next;
    T* scratch;
    T step;
};

template <class T>
struct DataDualStep {
    ELSA_HOST_DEVICE double term(Index i) const {
        const T own = given.weight(i);
        const double residual = 2 * projectedNext[i] - projected[i] - given.data(i);
        const double move = share * (own * residual - dual[i]);
        dual[i] += relaxation * move;
        projected[i] += T(relaxation) * (projectedNext[i] - projected[i]);
        return own > 0 ? square(move) / own : 0;
    }

    Given<T> given;
    T* dual;
    T* projected;
    const T* projectedNext;
    double share;
};

/// Towards the vectors of a field, cut to the length `penalty`.
template <class T>
struct GradientDualStep {
    ELSA_HOST_DEVICE double term(Index i) const {
        const double length = target.term(i);
        const double shrink = length > penalty ? penalty / length : 1;
        double squares = 0;
        for (Index at = i; at < target.components * target.positions; at += target.positions) {
            const double move = shrink * target.field[at] - dual[at];
            dual[at] += relaxation * move;
            squares += square(move);
        }
        return squares;
    }

    Lengths<T> target;
    T* dual;
    double penalty;
};

/// `misfit` comes with new projections, and leaves as that of one more step ahead. It gives the square of their own.
struct MisfitAhead {
    ELSA_HOST_DEVICE double term(Index i) const {
        const float now = misfit[i];
        misfit[i] = 2 * now - projected[i] - y[i];
        projected[i] = now;
        return square(now - y[i]);
    }

    float* misfit;
    float* projected;
    const float* y;
};

// The rest is for a machine. The host has loops of its own, on vectors.

/// An array (z, y, x), and the differences to its next elements along the axes 0 to 2. They are 0 at its ends.
struct Neighbours {
    ELSA_HOST_DEVICE Index size() const { return depth * height * width; }
    ELSA_HOST_DEVICE Index stride(int axis) const { return axis == 0 ? height * width : axis == 1 ? width : 1; }
    ELSA_HOST_DEVICE Index along(Index i, int axis) const {
        return axis == 0 ? i / (height * width) : axis == 1 ? i / width % height : i % width;
    }
    ELSA_HOST_DEVICE bool last(Index i, int axis) const {
        return along(i, axis) + 1 == (axis == 0 ? depth : axis == 1 ? height : width);
    }
    ELSA_HOST_DEVICE float difference(const float* x, Index i, int axis) const {
        return last(i, axis) ? 0 : x[i + stride(axis)] - x[i];
    }
    /// Its transpose.
    ELSA_HOST_DEVICE float inflow(const float* field, Index i, int axis) const {
        return (along(i, axis) > 0 ? field[i - stride(axis)] : 0) - (last(i, axis) ? 0 : field[i]);
    }

    Index depth, height, width;
};

/// `FiniteDifferences` along the axes from `firstAxis` on, or its transpose. It is called for each position.
struct TakeDifferences {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        float sum = 0;
        for (int axis = firstAxis; axis < 3; ++axis)
            if (const Index first = (axis - firstAxis) * grid.size(); transposed)
                sum += grid.inflow(from + first, i, axis);
            else
                to[first + i] = grid.difference(from, i, axis);
        if (transposed)
            to[i] = sum;
    }

    Neighbours grid;
    int firstAxis;
    bool transposed;
    const float* from;
    float* to;
};

struct GradientLengths {
    ELSA_HOST_DEVICE double term(Index i) const {
        const float a = grid.difference(x, i, 0), b = grid.difference(x, i, 1), c = grid.difference(x, i, 2);
        return sqrtf(a * a + b * b + c * c);
    }

    Neighbours grid;
    const float* x;
};

/// The dual variable of a `TvDenoiser`. `deep` is null unless differences between slices count.
struct TvDual {
    Neighbours grid;
    float* right;
    float* down;
    float* deep;
};

struct CleanByDual {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const float inflow = dual.grid.inflow(dual.right, i, 2) + dual.grid.inflow(dual.down, i, 1) +
                             (dual.deep != nullptr ? dual.grid.inflow(dual.deep, i, 0) : 0);
        const float value = noisy[i] - weight * inflow;
        clean[i] = value < lowest ? lowest : value > highest ? highest : value;
    }

    TvDual dual;
    const float* noisy;
    float* clean;
    float weight, lowest, highest;
};

struct MoveDual {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const float a = dual.right[i] + rate * dual.grid.difference(clean, i, 2);
        const float b = dual.down[i] + rate * dual.grid.difference(clean, i, 1);
        const float c = dual.deep != nullptr ? dual.deep[i] + rate * dual.grid.difference(clean, i, 0) : 0;
        const float shrink = 1 / fmaxf(sqrtf(a * a + b * b + c * c), 1);
        dual.right[i] = a * shrink;
        dual.down[i] = b * shrink;
        if (dual.deep != nullptr)
            dual.deep[i] = c * shrink;
    }

    TvDual dual;
    const float* clean;
    float rate;
};

} // namespace elsa::detail
