#pragma once

#include "elsa/geometry/Geometry.h"

#include <cmath>

namespace elsa::detail {

/// a + factor · b
inline Vector3 step(const Vector3& a, double factor, const Vector3& b) {
    return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

inline Vector3 times(double factor, const Vector3& a) {
    return step({}, factor, a);
}

inline double inner(const Vector3& a, const Vector3& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline double lengthOf(const Vector3& a) {
    return std::sqrt(inner(a, a));
}

inline Vector3 cross(const Vector3& a, const Vector3& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

} // namespace elsa::detail
