#include "elsa/preprocess/detail/LayoutGeometry.h"

namespace elsa::detail {

Geometry geometryOf(const Layout& layout) {
    if (!layout.sourceOrigin || layout.shape[1] == 1)
        return sliceGeometryOf(layout);
    return ConeBeam(
        layout.angles, layout.shape[1], layout.shape[2],
        {layout.pitch, layout.center, layout.centerRow, layout.tilt, *layout.sourceOrigin, *layout.sourceDetector});
}

Geometry sliceGeometryOf(const Layout& layout) {
    if (!layout.sourceOrigin)
        return ParallelBeam(layout.angles, layout.shape[2], {layout.pitch, layout.center});
    return FanBeam(layout.angles, layout.shape[2],
                   {layout.pitch, layout.center, *layout.sourceOrigin, *layout.sourceDetector});
}

} // namespace elsa::detail
