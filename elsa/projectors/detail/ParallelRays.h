#pragma once

#include "elsa/core/detail/Random.h"

#include <algorithm>
#include <vector>

namespace elsa {
class Projector;
}

namespace elsa::detail {

/// One view of a parallel beam. The voxel in row y and column x casts a triangle on the detector, which peaks at the
/// column origin + dx x + dy y with `height`, and falls to 0 within `width` to each side.
struct ParallelView {
    double origin = 0;
    double dx = 1;
    double dy = 0;
    double width = 1;
    double height = 1;

    ELSA_HOST_DEVICE double weight(double distance) const {
        return std::abs(distance) < width ? height * (1 - std::abs(distance) / width) : 0;
    }
    /// Whether the rays run nearer to the image's rows than to its columns.
    ELSA_HOST_DEVICE bool steep() const { return std::abs(dy) > std::abs(dx); }
};

/// The whole numbers in [0, count) within `radius` of `middle`.
struct Near {
    ELSA_HOST_DEVICE Near(double middle, double radius, Index count)
        : begin(static_cast<Index>(std::fmin(std::fmax(std::ceil(middle - radius), 0.0), static_cast<double>(count)))),
          end(static_cast<Index>(
              std::fmin(std::fmax(std::floor(middle + radius) + 1, 0.0), static_cast<double>(count)))) {}
    Index begin, end;
};

/// What one view adds to a voxel, from its detector row.
ELSA_HOST_DEVICE inline double voxelSum(const ParallelView& view, const float* row, Index columns, Index y, Index x) {
    const double peak = view.origin + view.dx * x + view.dy * y;
    const Near near(peak, view.width, columns);
    double sum = 0;
    for (Index column = near.begin; column < near.end; ++column)
        sum += view.weight(peak - column) * row[column];
    return sum;
}

/// What one detector column gets from a slice.
ELSA_HOST_DEVICE inline double raySum(const ParallelView& view, const float* slice, Index height, Index width,
                                      Index column) {
    const bool steep = view.steep();
    const double along = steep ? view.dx : view.dy;
    const double across = steep ? view.dy : view.dx;
    double sum = 0;
    for (Index line = 0; line < (steep ? width : height); ++line) {
        const double hit = (column - view.origin - along * line) / across;
        const Near near(hit, view.width / std::abs(across), steep ? height : width);
        for (Index i = near.begin; i < near.end; ++i)
            sum += view.weight((i - hit) * across) * slice[steep ? i * width + line : line * width + i];
    }
    return sum;
}

/// A matrix from volumes (slices, height, width) to projections (view, slice, column).
struct ParallelRays {
    std::vector<ParallelView> views;
    Index columns, slices, height, width;
};

/// A projector's rays, with the triangles of linear interpolation on the detector.
ParallelRays raysOf(const Projector& projector);

/// Threaded and vectorised. A slice's result depends neither on the other slices nor on the number of threads.
void project(const ParallelRays& rays, const float* volume, float* projections);
void backProject(const ParallelRays& rays, const float* projections, float* volume);

/// Their plain twins, which also serve voxels much larger or smaller than the pixels.
void projectPlainly(const ParallelRays& rays, const float* volume, float* projections);
void backProjectPlainly(const ParallelRays& rays, const float* projections, float* volume);

} // namespace elsa::detail
