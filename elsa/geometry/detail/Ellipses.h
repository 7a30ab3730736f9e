#pragma once

// What sampling a phantom and projecting it share.

#include "elsa/geometry/Phantom.h"
#include "elsa/geometry/detail/Vectors.h"

#include <algorithm>

namespace elsa::detail {

/// The ellipses in which the plane at height `z` cuts the ellipsoids.
inline std::vector<Ellipsoid> cut(const std::vector<Ellipsoid>& parts, double z) {
    std::vector<Ellipsoid> ellipses;
    for (Ellipsoid part : parts)
        if (const double rest = 1 - std::pow((z - part.center[2]) / part.radii[2], 2); rest > 0) {
            part.radii[0] *= std::sqrt(rest);
            part.radii[1] *= std::sqrt(rest);
            ellipses.push_back(part);
        }
    return ellipses;
}

/// The cells of width 1, out of `count`, that reach into [centre - radius, centre + radius].
inline Range cellsAround(double centre, double radius, Index count) {
    const auto cell = [&](double at) { return static_cast<Index>(std::clamp<double>(std::floor(at), 0, count)); };
    return {cell(centre - radius + 0.5), cell(centre + radius + 1.5)};
}

/// The map of vectors that turns an ellipsoid into the unit ball.
struct UnitBall {
    explicit UnitBall(const Ellipsoid& e) : radii(e.radii), cosine(std::cos(e.angle)), sine(std::sin(e.angle)) {}

    Vector3 of(const Vector3& v) const {
        return {(v[0] * cosine + v[1] * sine) / radii[0], (v[1] * cosine - v[0] * sine) / radii[1], v[2] / radii[2]};
    }

    Vector3 radii;
    double cosine, sine;
};

/// The line point + t · direction lies in the unit ball for t within `half` of `middle`.
struct Chord {
    Chord(const Vector3& point, const Vector3& direction)
        : middle(-inner(point, direction) / inner(direction, direction)) {
        const Vector3 nearest = step(point, middle, direction);
        half = std::sqrt(std::max(1 - inner(nearest, nearest), 0.0) / inner(direction, direction));
    }

    double middle;
    double half = 0;
};

} // namespace elsa::detail
