#pragma once

// Kernels for any array. One with `term` is for `Place::sum` or `Place::largest`, and may write at its own index.

#include "elsa/core/detail/Mirrored.h"

namespace elsa::detail {

template <class T>
struct Fill {
    ELSA_HOST_DEVICE void operator()(Index i) const { to[i] = value; }

    T* to;
    T value;
};

/// to = a x + b y. `y` may be null, and `to` may be either.
template <class T>
struct Mix {
    ELSA_HOST_DEVICE void operator()(Index i) const { to[i] = y != nullptr ? a * x[i] + b * y[i] : a * x[i]; }

    T* to;
    T a;
    const T* x;
    T b = 0;
    const T* y = nullptr;
};

template <class T>
struct InnerProduct {
    ELSA_HOST_DEVICE double term(Index i) const { return double{x[i]} * y[i]; }

    const T* x;
    const T* y;
};

template <class T>
struct ScaledValues {
    ELSA_HOST_DEVICE double term(Index i) const { return factor * x[i]; }

    const T* x;
    double factor = 1;
};

/// Each of `lanes` calls adds up its share of the terms, or finds the largest of them.
template <class Terms>
struct Reduce {
    ELSA_HOST_DEVICE void operator()(Index lane) const {
        double result = terms.term(lane);
        for (Index i = lane + lanes; i < count; i += lanes) {
            const double term = terms.term(i);
            result = !largest ? result + term : term > result ? term : result;
        }
        partial[lane] = result;
    }

    Terms terms;
    Index count, lanes;
    bool largest;
    double* partial;
};

/// For a kernel with two indices: a line, and a place among its `length`.
template <class Kernel>
struct InLines {
    ELSA_HOST_DEVICE void operator()(Index i) const { kernel(i / length, i % length); }

    Kernel kernel;
    Index length;
};

/// Along an axis of `length` values that lie `stride` apart, and that is mirrored at its ends.
struct ConvolveAlong {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index at = i / stride % length;
        float sum = 0;
        for (Index k = -reach; k <= reach; ++k)
            sum += taps[k + reach] * from[i + (mirrored(at + k, length) - at) * stride];
        to[i] = sum;
    }

    const float* from;
    float* to;
    const float* taps;
    Index reach, length, stride;
};

/// Runs of `length` values, which lie a pitch apart.
struct CopyRuns {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        to[i / length * toPitch + i % length] = from[i / length * fromPitch + i % length];
    }

    const float* from;
    float* to;
    Index length, fromPitch, toPitch;
};

/// From slices of `height` and `width`, the box of `rows` and `columns` at `top` and `left`.
struct CopyBox {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        to[i] = from[(i / columns / rows * height + top + i / columns % rows) * width + left + i % columns];
    }

    const float* from;
    float* to;
    Index height, width, top, left, rows, columns;
};

} // namespace elsa::detail
