#pragma once

#include "elsa/ml/layers/Activation.h"

namespace elsa::ml {

struct ConvOptions {
    Sizes stride = 1;
    Padding padding = Padding::Same;
    Sizes dilation = 1;
    Index groups = 1;
    Activation activation = {};
    bool bias = true;
    Initializer initializer = Initializer::glorotUniform();
    Initializer biasInitializer = Initializer::zeros();
    /// For transposed convolutions: adds this many outputs at the end of each axis.
    Sizes outputPadding = 0;
    std::string name = {};
};

/// Cross-correlation, as in other frameworks. The weight's shape is (filters, channels / groups, kernel...).
template <int Rank>
class Conv : public Layer {
public:
    Conv(Index filters, const Sizes& kernel, const ConvOptions& options = {});
};

/// The transpose of `Conv`. With "same" padding it multiplies image sizes by the stride.
/// The weight's shape is (channels, filters / groups, kernel...).
template <int Rank>
class ConvTranspose : public Layer {
public:
    ConvTranspose(Index filters, const Sizes& kernel, const ConvOptions& options = {});
};

using Conv1D = Conv<1>;
using Conv2D = Conv<2>;
using Conv3D = Conv<3>;
using Conv1DTranspose = ConvTranspose<1>;
using Conv2DTranspose = ConvTranspose<2>;
using Conv3DTranspose = ConvTranspose<3>;

} // namespace elsa::ml
