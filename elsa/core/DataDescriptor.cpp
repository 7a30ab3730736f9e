#include "elsa/core/DataDescriptor.h"

#include "elsa/core/detail/Text.h"

#include <cmath>

namespace elsa {

DataDescriptor::DataDescriptor(Shape shape, std::vector<double> spacing)
    : shape_(std::move(shape)), spacing_(std::move(spacing)), size_(elementCount(shape_)) {
    if (spacing_.empty())
        spacing_.assign(shape_.size(), 1.0);
    if (spacing_.size() != shape_.size())
        detail::fail<ShapeError>("DataDescriptor: {} spacings for the shape {}, expected one for each axis",
                                 spacing_.size(), toString(shape_));
    for (const double step : spacing_)
        if (!std::isfinite(step) || step <= 0)
            detail::fail("DataDescriptor: a spacing must be positive and finite, got {}", step);
}

} // namespace elsa
