#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/projectors/Fbp.h"
#include "elsa/projectors/detail/RampFilter.h"

#include <algorithm>

namespace elsa {

using namespace detail;

Ramp::Ramp(const DataDescriptor& projections, Filter filter)
    : LinearOperator(projections, projections), filter_(filter) {
    if (projections.rank() == 0 || projections.size() == 0 || projections.shape().back() > maxLength)
        fail<ShapeError>("Ramp: expected rows of 1 to {} columns, got {}", maxLength, toString(projections.shape()));
}

void Ramp::applyImpl(const DataContainer<float>& x, DataContainer<float>& result) const {
    const Index columns = x.shape().back();
    const RampFilter ramp(columns, filter_);
    DataContainer<float> rows({x.size() / columns, ramp.extended()});
    ramp.apply(x.data(), rows.shape(0), 1, {0, 1}, rows.data());
    for (Index row = 0; row < rows.shape(0); ++row)
        std::copy_n(&rows[row * ramp.extended() + ramp.margin()], columns, &result[row * columns]);
    result *= 1 / domain().spacing().back();
}

void Ramp::applyAdjointImpl(const DataContainer<float>& y, DataContainer<float>& result) const {
    const Index columns = y.shape().back();
    const RampFilter ramp(columns, filter_);
    DataContainer<float> rows({y.size() / columns, ramp.extended()});
    for (Index row = 0; row < rows.shape(0); ++row)
        std::copy_n(&y[row * columns], columns, &rows[row * ramp.extended() + ramp.margin()]);
    ramp.applyAdjoint(rows.data(), rows.shape(0), 1, {0, 1}, result.data());
    result *= 1 / domain().spacing().back();
}

} // namespace elsa
