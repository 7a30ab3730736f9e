#pragma once

// What cuDNN may have an engine for, as plain data.

#include "elsa/ml/backend/device/WindowKernels.h"

#include <variant>

namespace elsa::ml::detail::device {

/// Averages leave the padding out. The padding after the image equals that before it.
struct PoolingPass {
    /// The order of its arrays. The backward pass of a maximum reads `Chosen`, with a byte for each output, in the
    /// place of the first two. The forward pass writes that if it is `differentiated`.
    enum Array { Input, Output, Chosen, OutputGradient, InputGradient };

    auto operator<=>(const PoolingPass&) const = default;

    Sliding window;
    bool maximum = false;
    bool differentiated = false;
    bool backward = false;
};

/// A batch normalisation by the batch's own statistics.
struct NormalizationPass {
    /// The order of its arrays. In the backward pass, `Output` and `Shift` are their gradients.
    enum Array { Input, Output, Scale, Shift, Mean, InverseDeviation, InputGradient, ScaleGradient };

    auto operator<=>(const NormalizationPass&) const = default;

    Grid grid;
    float epsilon = 0;
    bool backward = false;
};

/// A convolution's arrays are in the order of `ConvolutionArrays`.
using Pass = std::variant<ConvolutionPass, PoolingPass, NormalizationPass>;

} // namespace elsa::ml::detail::device
