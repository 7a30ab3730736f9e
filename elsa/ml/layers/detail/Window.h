#pragma once

#include "elsa/ml/graph/detail/LayerSpec.h"
#include "elsa/ml/layers/Options.h"

namespace elsa::ml::detail {

/// One size for each of `rank` axes, checked.
Shape expand(const char* option, const Sizes& sizes, Index rank, Index least = 1);

/// A sliding window along one axis whose size is known. Position `o` covers the elements
/// `o * stride - before + k * dilation`, for k below `kernel`.
struct WindowAxis {
    Index kernel = 1;
    Index stride = 1;
    Index dilation = 1;
    Index before = 0;
    Index after = 0;

    Index span() const { return (kernel - 1) * dilation + 1; }
};

/// What convolution and pooling share.
struct Window {
    Window(Index rank, const Sizes& kernelSizes, const Sizes& strides, const Sizes& dilations, const Padding& padding);

    Index rank() const { return std::ssize(kernel); }

    /// With the padding resolved for a window that slides over `size` elements.
    WindowAxis along(Index axis, Index size) const;

    /// `input` with each image size replaced by the number of the window's positions.
    Shape outputShape(const Shape& input) const;
    Footprint footprint(const Shape& input, Index axis) const;

    Config config() const;

    Shape kernel;
    Shape stride;
    Shape dilation;
    Padding::Mode mode;
    Shape before;
    Shape after;
};

Padding paddingFrom(const Config& config);

} // namespace elsa::ml::detail
