#pragma once

// FDK's matrices, row by row. Each lists the taps of one output with `forEachTap`, whose `visit` gets an input's index
// and its weight. The CPU's transposes visit the same taps, so they are exact by construction.

#include "elsa/projectors/detail/ConeRays.h"

namespace elsa::detail {

/// Where a pixel of FDK's upright detector lies on the real one, and the cosine of its ray's angle to the middle ray.
struct UprightPixel {
    std::int32_t row, column;
    float down, right, cosine;
};

/// FDK's first step, from (view, row, column) to the weighted frames (view, row, width) of the upright detector.
struct FrameTaps {
    template <class Visit>
    ELSA_HOST_DEVICE void forEachTap(Index view, Index row, Index column, const Visit& visit) const {
        const UprightPixel& pixel = pixels[row * width + column];
        const float weight = pixel.cosine * redundancy[view * width + column];
        for (int down = 0; down < (pixel.down > 0 ? 2 : 1); ++down)
            for (int right = 0; right < (pixel.right > 0 ? 2 : 1); ++right)
                visit((view * rows + pixel.row + down) * columns + pixel.column + right,
                      weight * (down > 0 ? pixel.down : 1 - pixel.down) * (right > 0 ? pixel.right : 1 - pixel.right));
    }
    template <class Visit>
    ELSA_HOST_DEVICE void forEachTap(Index i, const Visit& visit) const {
        forEachTap(i / width / rows, i / width % rows, i % width, visit);
    }

    /// (row, width) and (view, width)
    const UprightPixel* pixels;
    const float* redundancy;
    Index rows, columns, width;
};

/// Calls `visit(i, j, weight)` for the points of a plane that linear interpolation at (a, b) uses.
template <class Visit>
void forEachCorner(double a, double b, Index countA, Index countB, const Visit& visit) {
    const bool inside = a > -1 && a < static_cast<double>(countA) && b > -1 && b < static_cast<double>(countB);
    if (!inside)
        return;
    for (int corner = 0; corner < 4; ++corner) {
        const double i = std::floor(a) + (corner & 1);
        const double j = std::floor(b) + (corner >> 1);
        const double weight = (1 - std::abs(a - i)) * (1 - std::abs(b - j));
        if (i >= 0 && i < static_cast<double>(countA) && j >= 0 && j < static_cast<double>(countB) && weight > 0)
            visit(static_cast<Index>(i), static_cast<Index>(j), weight);
    }
}

/// A voxel's distance from the middle ray, in columns at the axis, and from the source along that ray, where the axis
/// has 1. Each is the sum of its terms times 1, x and y. So is what a source off the plane z = 0 adds to its height.
struct FeldkampView {
    double lateral[3], depth[3], height[3];
};

/// FDK's last step, from the filtered frames (view, row, pitch) to the volume.
struct VoxelTaps {
    /// Of the frame of one view.
    template <class Visit>
    void forEachTap(Index view, Index z, Index y, Index x, const Visit& visit) const {
        const auto at = [&](const double (&terms)[3]) {
            return terms[0] + terms[1] * static_cast<double>(x) + terms[2] * static_cast<double>(y);
        };
        const double scale = 1 / at(views[view].depth);
        const auto slice = static_cast<double>(z);
        const double row = stack ? slice : centerRow + (bottom + at(views[view].height) + rise * slice) * scale;
        forEachCorner(center + at(views[view].lateral) * scale,
                      std::fmin(std::fmax(row, 0.0), static_cast<double>(rows - 1)), columns, rows,
                      [&](Index atColumn, Index atRow, double weight) {
                          visit((view * rows + atRow) * pitch + atColumn, weight * scale * scale);
                      });
    }

    const FeldkampView* views;
    Index viewCount, rows, columns, pitch;
    /// At the axis, slice z lies bottom + rise · z rows above `centerRow`.
    double center, centerRow, bottom, rise;
    VoxelGrid grid;
    bool stack;
};

} // namespace elsa::detail
