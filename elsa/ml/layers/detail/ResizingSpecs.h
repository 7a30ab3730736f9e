#pragma once

#include "elsa/ml/layers/Resizing.h"
#include "elsa/ml/layers/detail/Window.h"

namespace elsa::ml::detail {

struct UpSamplingSpec : LayerSpec {
    UpSamplingSpec(Index rank, const Sizes& factors, Interpolation kind)
        : factor(expand("the factor", factors, rank)), interpolation(kind) {}

    std::string type() const override { return format("UpSampling{}D", factor.size()); }
    Config config() const override;
    Shape outputShape(const std::vector<Shape>& inputs) const override;
    std::optional<Footprint> footprint(const Shape& input, Index axis) const override;

    Shape factor;
    Interpolation interpolation;
};

/// Padding, or cropping, which is padding by a negative amount.
struct PadSpec : LayerSpec {
    PadSpec(Index rank, bool crops, const Padding& amount, PadMode kind);

    std::string type() const override { return format("{}{}D", crop ? "Crop" : "Pad", before.size()); }
    Config config() const override;
    Shape outputShape(const std::vector<Shape>& inputs) const override;
    std::optional<Footprint> footprint(const Shape& input, Index axis) const override;

    /// Which of the `size` inputs along an axis the output at `position` copies; -1 if it is zero.
    Index source(Index axis, Index position, Index size) const;

    bool crop;
    Shape before;
    Shape after;
    PadMode mode;
};

} // namespace elsa::ml::detail
