#include "elsa/projectors/detail/Slabs.h"

#include "elsa/geometry/detail/Geometries.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {

Slab slabOf(const Geometry& whole, const Shape& volume, Range slices, const ProjectorOptions& options) {
    const Shape shape{slices.size(), volume[1], volume[2]};
    const auto* cone = std::get_if<ConeBeam>(&whole);
    if (cone == nullptr)
        return {Projector(whole, shape, options), slices};

    ProjectorOptions placed = Projector(whole, shape, options).options();
    const double rowHeight = pixelAtOrigin(whole).height;
    const double sliceHeight = placed.voxelHeight.value_or(rowHeight);
    placed.zOffset += ((cone->rows() - 1) / 2.0 - cone->centerRow()) * rowHeight +
                      (slices.begin + slices.end - volume[0]) / 2.0 * sliceHeight;

    // Its lowest and highest rows, from the corners nearest to the source and furthest from it.
    const double reach = std::hypot(volume[1], volume[2]) / 2 * placed.voxelSize.value_or(0) / cone->sourceOrigin();
    double low = INFINITY;
    double high = -INFINITY;
    for (const double depth : {std::max(1 - reach, 1e-6), 1 + reach})
        for (const double side : {-0.5, 0.5}) {
            const double row = (placed.zOffset + side * (slices.size() - 1) * sliceHeight) / rowHeight / depth;
            // FDK repeats the outermost rows.
            const double upright = std::clamp(row, -cone->centerRow(), cone->rows() - 1 - cone->centerRow());
            low = std::min(low, upright);
            high = std::max(high, upright);
        }
    // An upright row is read from a tilted detector along its whole length.
    const double across = std::abs(cone->center() - (cone->columns() - 1) / 2.0) + cone->columns() / 2.0 + 1;
    const double slant = across * cone->pixelSize() / cone->pixelHeight() * std::abs(std::sin(cone->tilt()));
    const double cosine = std::cos(cone->tilt());
    const double margin = cone->tilt() != 0 ? slant + 1 : 0;
    const auto row = [&](double at) { return static_cast<Index>(std::clamp<double>(at, 0, cone->rows() - 1)); };
    const Range rows{row(std::floor(cone->centerRow() + std::min(low, low * cosine) - margin)),
                     row(std::ceil(cone->centerRow() + std::max(high, high * cosine) + margin)) + 1};

    ConeBeamOptions cropped = cone->options();
    cropped.centerRow = cone->centerRow() - rows.begin;
    return {Projector(ConeBeam(cone->angles(), rows.size(), cone->columns(), cropped), shape, placed), rows};
}

Enclosure enclosureOf(const Projector& projector) {
    Shape shape = projector.domain().shape();
    const auto* cone = std::get_if<ConeBeam>(&projector.geometry());
    if (cone == nullptr)
        return {projector, {0, shape[0]}};

    ProjectorOptions placed = projector.options();
    const double sliceHeight = projector.domain().spacing()[0];
    const double reach = std::hypot(shape[1], shape[2]) / 2 * projector.voxelSize();
    // In slices from the first.
    double low = 0;
    auto high = static_cast<double>(shape[0] - 1);
    const double across = std::max(cone->center(), cone->columns() - 1 - cone->center()) * cone->pixelSize();
    for (const Index row : {Index{0}, cone->rows() - 1})
        for (const double side : {-across, across})
            for (const double depth : {std::max(cone->sourceOrigin() - reach, 0.0), cone->sourceOrigin() + reach}) {
                const double height = (row - cone->centerRow()) * cone->pixelHeight() * std::cos(cone->tilt()) +
                                      side * std::sin(cone->tilt());
                const double z = height * depth / cone->sourceDetector();
                const double slice = (z - placed.zOffset) / sliceHeight + (shape[0] - 1) / 2.0;
                low = std::min(low, slice);
                high = std::max(high, slice);
            }
    // Rounding must not add a slice that no ray touches.
    const auto below = static_cast<Index>(std::ceil(-low - 1e-6));
    const auto above = static_cast<Index>(std::ceil(high - 1e-6)) - (shape[0] - 1);
    const Range slices{below, below + shape[0]};
    shape[0] += below + above;
    placed.zOffset += (above - below) / 2.0 * sliceHeight;
    return {Projector(*cone, shape, placed), slices};
}

} // namespace elsa::detail
