#pragma once

// Threaded loops over the flat positions of an array.

#include "elsa/core/DataContainer.h"
#include "elsa/core/detail/Parallel.h"

#include <cmath>

namespace elsa::detail {

template <class T, class F>
void forEachOf(const DataContainer<T>& array, const F& body) {
    const auto part = [&](Range range) {
        for (Index i = range.begin; i < range.end; ++i)
            body(i);
    };
    parallelFor(array.size(), part, cheapGrain);
}

/// `term` is called once for each position, and may write there.
template <class T, class F>
double sumOver(const DataContainer<T>& array, const F& term) {
    return parallelSum(array.size(), [&](Range range) {
        double sum = 0;
        for (Index i = range.begin; i < range.end; ++i)
            sum += term(i);
        return sum;
    });
}

inline double square(double value) {
    return value * value;
}

/// Of one vector in a field (component, position).
template <class T>
double lengthAt(const DataContainer<T>& field, Index components, Index positions, Index i) {
    double sum = 0;
    for (Index component = 0; component < components; ++component)
        sum += square(field[component * positions + i]);
    return std::sqrt(sum);
}

} // namespace elsa::detail
