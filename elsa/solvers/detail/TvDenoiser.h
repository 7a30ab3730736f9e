#pragma once

#include "elsa/compute/detail/Place.h"
#include "elsa/solvers/Solvers.h"

namespace elsa::detail {

/// The proximal map of the total variation of (z, y, x), by Chambolle's projection (2004). It keeps its
/// dual variable, so a few steps are enough when it is called again with similar slices.
class TvDenoiser {
public:
    TvDenoiser(const Shape& shape, double weight, const Bounds& bounds, bool acrossSlices, Place place = {});

    /// Into `clean`, which is another array.
    void apply(const DataContainer<float>& noisy, Index steps, DataContainer<float>& clean);

    /// The sum of the gradient's lengths.
    double variationOf(const DataContainer<float>& x) const;

private:
    void applyOnMachine(const DataContainer<float>& noisy, Index steps, float rate, DataContainer<float>& clean);

    Place place_;
    float weight_, lowest_, highest_;
    /// The last is empty unless differences between slices count.
    DataContainer<float> right_, down_, deep_;
};

} // namespace elsa::detail
