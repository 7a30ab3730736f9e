#include "elsa/geometry/ParallelBeam.h"

#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"

namespace elsa {

using namespace detail;

ParallelBeam::ParallelBeam(std::vector<double> angles, Index columns, const ParallelBeamOptions& options)
    : angles_(std::move(angles)), columns_(columns), pixelSize_(options.pixelSize),
      center_(options.center.value_or((static_cast<double>(columns) - 1) / 2)) {
    requireAngles(angles_, "ParallelBeam");
    requireWithin("the number of detector columns", columns, 1, maxLength);
    requireWithin("the pixel size", pixelSize_, 1e-12, 1e12);
    requireWithin("the centre", center_, -maxLength, maxLength);
}

std::vector<double> halfTurn(Index views) {
    std::vector<double> angles(static_cast<Index>(requireWithin("the number of views", views, 1, 1e8)));
    for (Index view = 0; view < views; ++view)
        angles[view] = pi * view / views;
    return angles;
}

} // namespace elsa
