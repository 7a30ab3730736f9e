#pragma once

#include "elsa/core/detail/Random.h"

#include <compare>

namespace elsa::ml::detail::device {

struct Point {
    Index sample, z, y, x, channel;
};

/// A channels-last tensor. With fewer than three image axes, the first ones have the size 1.
struct Grid {
    static Grid of(const Shape& shape) {
        const auto fromEnd = [&](std::size_t place) {
            return shape.size() >= 2 + place ? shape[shape.size() - place] : 1;
        };
        return {shape[0], fromEnd(3), fromEnd(2), fromEnd(1), shape[1]};
    }

    ELSA_HOST_DEVICE Point point(Index i) const {
        const Index pixel = i / channels;
        const Index row = pixel / width;
        const Index plane = row / height;
        return {plane / depth, plane % depth, row % height, pixel % width, i % channels};
    }
    ELSA_HOST_DEVICE Index offset(const Point& p) const {
        return (((p.sample * depth + p.z) * height + p.y) * width + p.x) * channels + p.channel;
    }
    ELSA_HOST_DEVICE bool contains(const Point& p) const {
        return p.z >= 0 && p.z < depth && p.y >= 0 && p.y < height && p.x >= 0 && p.x < width;
    }
    ELSA_HOST_DEVICE Index size() const { return batch * depth * height * width * channels; }
    auto operator<=>(const Grid&) const = default;

    Index batch, depth, height, width, channels;
};

/// A window along one axis.
struct Slide {
    /// What tap `k` of the window at `position` covers.
    ELSA_HOST_DEVICE Index element(Index position, Index k) const { return position * stride - before + k * dilation; }
    /// The window whose tap `k` covers `element`; negative if there is none.
    ELSA_HOST_DEVICE Index position(Index element, Index k) const {
        const Index distance = element + before - k * dilation;
        return distance % stride == 0 ? distance / stride : -1;
    }
    auto operator<=>(const Slide&) const = default;

    Index kernel = 1, stride = 1, dilation = 1, before = 0;
};

/// A window's positions on an image.
struct Sliding {
    ELSA_HOST_DEVICE Index taps() const { return z.kernel * y.kernel * x.kernel; }
    /// The two functions of `Slide`, on all axes. The channel is kept.
    ELSA_HOST_DEVICE Point element(const Point& p, Index tap) const {
        return {p.sample, z.element(p.z, tap / x.kernel / y.kernel), y.element(p.y, tap / x.kernel % y.kernel),
                x.element(p.x, tap % x.kernel), p.channel};
    }
    ELSA_HOST_DEVICE Point position(const Point& p, Index tap) const {
        return {p.sample, z.position(p.z, tap / x.kernel / y.kernel), y.position(p.y, tap / x.kernel % y.kernel),
                x.position(p.x, tap % x.kernel), p.channel};
    }
    auto operator<=>(const Sliding&) const = default;

    Grid image, positions;
    Slide z, y, x;
};

} // namespace elsa::ml::detail::device
