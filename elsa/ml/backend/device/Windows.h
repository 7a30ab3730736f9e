#pragma once

#include "elsa/ml/backend/device/Grid.h"
#include "elsa/ml/layers/detail/Window.h"

namespace elsa::ml::detail::device {

/// A layer's window, as the kernels take it.
inline Sliding slidingOf(std::vector<WindowAxis> axes, const Shape& image, const Shape& positions) {
    axes.insert(axes.begin(), 3 - axes.size(), {});
    const auto slide = [](const WindowAxis& a) { return Slide{a.kernel, a.stride, a.dilation, a.before}; };
    return {Grid::of(image), Grid::of(positions), slide(axes[0]), slide(axes[1]), slide(axes[2])};
}

} // namespace elsa::ml::detail::device
