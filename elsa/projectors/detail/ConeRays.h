#pragma once

// Joseph's method for every geometry but the plain parallel beam. A ray steps from plane to plane along the axis that
// it follows most closely, and interpolates linearly along the two others.

#include "elsa/core/detail/Random.h"

#include <functional>
#include <vector>

namespace elsa {
class Projector;
}

namespace elsa::detail {

/// The axes are x, y and z, as indices into the volume: y grows with the image's row.
struct VoxelGrid {
    Index size[3];
    double voxel[3];

    ELSA_HOST_DEVICE Index count() const { return size[0] * size[1] * size[2]; }
    ELSA_HOST_DEVICE Index stride(int axis) const { return axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1]; }
};

VoxelGrid gridOf(const Projector& projector);

/// The two axes beside one, in their order.
ELSA_HOST_DEVICE inline int beside(int axis, int which) {
    return which < axis ? which : which + 1;
}

/// It crosses plane k of `axis` at start + slope · k along the axes beside it. One step is `length` long.
struct Ray {
    int axis;
    double start[2], slope[2], length;
};

/// A `RayBundle` in voxels, by term and axis.
struct ConeView {
    double point[3][3], direction[3][3];

    ELSA_HOST_DEVICE static double at(const double (&terms)[3][3], int axis, Index row, Index column) {
        return terms[0][axis] + terms[1][axis] * static_cast<double>(column) +
               terms[2][axis] * static_cast<double>(row);
    }

    ELSA_HOST_DEVICE int mainAxis(Index row, Index column) const {
        int best = 0;
        for (int axis = 1; axis < 3; ++axis)
            if (std::abs(at(direction, axis, row, column)) > std::abs(at(direction, best, row, column)))
                best = axis;
        return best;
    }

    ELSA_HOST_DEVICE Ray ray(const VoxelGrid& grid, int axis, Index row, Index column) const {
        Ray result{axis, {}, {}, grid.voxel[axis] * grid.voxel[axis]};
        for (int i = 0; i < 2; ++i) {
            const int other = beside(axis, i);
            result.slope[i] = at(direction, other, row, column) / at(direction, axis, row, column);
            result.start[i] = at(point, other, row, column) - result.slope[i] * at(point, axis, row, column);
            result.length += result.slope[i] * grid.voxel[other] * result.slope[i] * grid.voxel[other];
        }
        result.length = std::sqrt(result.length);
        return result;
    }
};

/// A matrix from volumes (z, y, x) to projections (view, row, column).
struct ConeRays {
    std::vector<ConeView> views;
    Index rows, columns;
    VoxelGrid grid;
    /// Whether this is a stack of fans, in which row z sees slice z alone.
    bool stack;
};

ConeRays coneRaysOf(const Projector& projector);

/// The rays of one column. In plane k they stand at start + slope · k, and the ray of a row at the height
/// z + zSlope · k + row · (rise + riseSlope · k). The square of a step's length within a slice is `level`.
struct Sheet {
    int axis;
    float start, slope, z, zSlope, rise, riseSlope, level;
};

/// By view and column, for an upright detector.
std::vector<Sheet> sheetsOf(const ConeRays& rays);

/// The planes that the CPU's kernels take at once.
inline constexpr Index bandPlanes = 16;

/// Calls `work(axis, planes, views)` for the first `axes` axes, in threads that never share what they write: a
/// detector's pixel or, `toVolume`, a plane. The order of each sum does not depend on the number of threads.
void forEachBand(const ConeRays& rays, int axes, bool toVolume, const std::function<void(int, Range, Range)>& work);

/// The CPU's kernels, for projection and its transpose. The first is much faster, but does nothing and returns false
/// unless the detector's columns are parallel to z and no ray follows z most closely.
bool traceUpright(const ConeRays& rays, bool toVolume, const float* from, float* to);
void traceSlanted(const ConeRays& rays, bool toVolume, const float* from, float* to);
/// The first one's way for a single fan.
void traceFan(const ConeRays& rays, bool toVolume, const float* from, float* to);
/// A faster transpose of that. It does nothing and returns false without AVX-512, or where rays lie too close together.
bool gatherFan(const ConeRays& rays, const float* lines, float* slice);

} // namespace elsa::detail
