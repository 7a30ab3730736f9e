#pragma once

// Not part of <elsa/elsa.h>, since Eigen is slow to compile. Include it by name, and link Eigen3::Eigen.

#include "elsa/core/DataContainer.h"

#include <Eigen/Core>

namespace elsa {

/// All elements as one Eigen array, without a copy.
template <class T>
auto asArray(DataContainer<T>& container) {
    return Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>(container.data(), container.size());
}

template <class T>
auto asArray(const DataContainer<T>& container) {
    return Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>(container.data(), container.size());
}

/// A matrix whose rows are the entries of the first axis, without a copy.
template <class T>
auto asMatrix(DataContainer<T>& container) {
    return Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>(
        container.data(), container.shape(0), container.empty() ? 0 : container.size() / container.shape(0));
}

template <class T>
auto asMatrix(const DataContainer<T>& container) {
    return Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>(
        container.data(), container.shape(0), container.empty() ? 0 : container.size() / container.shape(0));
}

} // namespace elsa
