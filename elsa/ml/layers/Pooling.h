#pragma once

#include "elsa/ml/graph/Layer.h"
#include "elsa/ml/layers/Options.h"

namespace elsa::ml {

struct PoolingOptions {
    /// The window's size, unless given.
    Sizes stride = {};
    Padding padding = Padding::Valid;
    std::string name = {};
};

template <int Rank>
class MaxPooling : public Layer {
public:
    explicit MaxPooling(const Sizes& size = 2, const PoolingOptions& options = {});
};

/// Padding does not count towards the average.
template <int Rank>
class AveragePooling : public Layer {
public:
    explicit AveragePooling(const Sizes& size = 2, const PoolingOptions& options = {});
};

/// (batch, channel, ...) to (batch, channel).
class GlobalAveragePooling : public Layer {
public:
    explicit GlobalAveragePooling(const NameOptions& options = {});
};

using MaxPooling1D = MaxPooling<1>;
using MaxPooling2D = MaxPooling<2>;
using MaxPooling3D = MaxPooling<3>;
using AveragePooling1D = AveragePooling<1>;
using AveragePooling2D = AveragePooling<2>;
using AveragePooling3D = AveragePooling<3>;

} // namespace elsa::ml
