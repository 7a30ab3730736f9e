#pragma once

// The rays of ConeRays.h for a `Machine`, in floats. The transpose takes one voxel in each thread, and looks for the
// rays that pass it, so that nothing is added atomically.

#include "elsa/compute/detail/Teams.h"

namespace elsa::detail {

/// It follows `axis`, and crosses its plane k at start + slope · k along the two others, in their order.
struct FloatRay {
    int axis;
    float startA, slopeA, startB, slopeB, length;
};

/// A `ConeView`, and its inverse: the voxel (x, y, z, 1) lands at the column and the row of these terms, over its
/// depth.
struct TraceView {
    /// A fused product rounds alike in every kernel, so that they agree on the axis of a ray between two.
    ELSA_HOST_DEVICE static float at(const float (&terms)[3][3], int axis, float row, float column) {
        return fmaf(terms[2][axis], row, fmaf(terms[1][axis], column, terms[0][axis]));
    }

    ELSA_HOST_DEVICE FloatRay ray(const float (&voxel)[3], float row, float column) const {
        const float x = at(direction, 0, row, column), y = at(direction, 1, row, column),
                    z = at(direction, 2, row, column);
        const float atX = at(point, 0, row, column), atY = at(point, 1, row, column), atZ = at(point, 2, row, column);
        const int axis = fabsf(z) > fmaxf(fabsf(x), fabsf(y)) ? 2 : fabsf(y) > fabsf(x) ? 1 : 0;
        const float inverse = 1 / (axis == 0 ? x : axis == 1 ? y : z), along = axis == 0 ? atX : axis == 1 ? atY : atZ;
        const float slopeA = (axis == 0 ? y : x) * inverse, slopeB = (axis == 2 ? y : z) * inverse;
        const float a = x * voxel[0] * inverse, b = y * voxel[1] * inverse, c = z * voxel[2] * inverse;
        return {axis,   (axis == 0 ? atY : atX) - slopeA * along,
                slopeA, (axis == 2 ? atY : atZ) - slopeB * along,
                slopeB, sqrtf(a * a + b * b + c * c)};
    }

    float point[3][3], direction[3][3];
    float column[4], row[4], depth[4];
};

struct Traced {
    const TraceView* views;
    int viewCount, rows, columns;
    int size[3];
    float voxel[3];
    /// Whether row z sees slice z alone.
    bool stack;
};

/// For each (view, row, column).
struct TraceRays {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const FloatRay ray = t.views[i / t.columns / t.rows].ray(
            t.voxel, static_cast<float>(Index{i / t.columns} % t.rows), static_cast<float>(i % t.columns));
        const Index area = Index{t.size[0]} * t.size[1];
        const int planes = ray.axis == 0 ? t.size[0] : ray.axis == 1 ? t.size[1] : t.size[2];
        const int countA = ray.axis == 0 ? t.size[1] : t.size[0], countB = ray.axis == 2 ? t.size[1] : t.size[2];
        const Index toPlane = ray.axis == 0 ? 1 : ray.axis == 1 ? t.size[0] : area;
        const Index toA = ray.axis == 0 ? t.size[0] : 1, toB = ray.axis == 2 ? t.size[0] : area;
        float sum = 0;
        for (int plane = 0; plane < planes; ++plane) {
            const float a = ray.startA + ray.slopeA * static_cast<float>(plane);
            const float b = ray.startB + ray.slopeB * static_cast<float>(plane);
            if (!(a > -1 && a < static_cast<float>(countA) && b > -1 && b < static_cast<float>(countB)))
                continue;
            const auto atA = static_cast<int>(floorf(a)), atB = static_cast<int>(floorf(b));
            const float right = a - floorf(a), up = b - floorf(b);
            const Index corner = plane * toPlane + atA * toA + atB * toB;
            const auto along = [&](Index first) {
                return (atA >= 0 ? (1 - right) * readOnly(volume + first) : 0) +
                       (atA + 1 < countA ? right * readOnly(volume + first + toA) : 0);
            };
            sum +=
                (atB >= 0 ? (1 - up) * along(corner) : 0) + (atB + 1 < countB && up > 0 ? up * along(corner + toB) : 0);
        }
        lines[i] = ray.length * sum;
    }

    Traced t;
    const float* volume;
    float* lines;
};

/// Its transpose. In each view, a team stages the rays around its voxels, so that each is worked out once.
struct GatherRays {
    static constexpr int windowRows = 12, windowColumns = 21;
    static_assert(windowRows * windowColumns <= teamThreads);
    using Voxel = TeamVoxel<8, 8, 4>;
    struct Own {
        Voxel voxel;
        float sum;
    };
    struct Shared {
        FloatRay rays[windowRows * windowColumns];
        int top, left;
    };
    struct Span {
        int begin, end;
    };

    ELSA_HOST_DEVICE int rounds() const { return t.viewCount; }
    ELSA_HOST_DEVICE Own start(Index team, int thread) const {
        return {Voxel::of(team, thread, t.size[0], t.size[1]), 0};
    }

    /// With its length times its value.
    ELSA_HOST_DEVICE FloatRay rayAt(int view, int row, int column) const {
        FloatRay ray = t.views[view].ray(t.voxel, static_cast<float>(row), static_cast<float>(column));
        ray.length *= readOnly(lines + (Index{view} * t.rows + row) * t.columns + column);
        return ray;
    }

    ELSA_HOST_DEVICE void stage(const Own& own, int thread, int number, Shared& shared) const {
        const TraceView& view = t.views[number];
        const auto at = [&](const float (&terms)[4]) {
            return terms[0] * own.voxel.middleX + terms[1] * own.voxel.middleY + terms[2] * own.voxel.middleZ +
                   terms[3];
        };
        const int top = windowAround(t.stack ? own.voxel.middleZ : at(view.row) / at(view.depth), windowRows);
        const int left = windowAround(at(view.column) / at(view.depth), windowColumns);
        const int row = top + thread / windowColumns, column = left + thread % windowColumns;
        if (thread < windowRows * windowColumns && row >= 0 && row < t.rows && column >= 0 && column < t.columns)
            shared.rays[thread] = rayAt(number, row, column);
        if (thread == 0) {
            shared.top = top;
            shared.left = left;
        }
    }

    ELSA_HOST_DEVICE bool isInside(const Voxel& voxel) const {
        return voxel.x < t.size[0] && voxel.y < t.size[1] && voxel.z < t.size[2];
    }

    ELSA_HOST_DEVICE void use(Own& own, int number, const Shared& shared) const {
        if (!isInside(own.voxel))
            return;
        const auto x = static_cast<float>(own.voxel.x), y = static_cast<float>(own.voxel.y),
                   z = static_cast<float>(own.voxel.z);
        const TraceView& view = t.views[number];
        const Span columns = spanOf(view.column, view.depth, x, y, z, t.columns);
        const Span rows = t.stack ? Span{own.voxel.z, own.voxel.z + 1} : spanOf(view.row, view.depth, x, y, z, t.rows);
        for (int row = rows.begin; row < rows.end; ++row)
            for (int column = columns.begin; column < columns.end; ++column) {
                const int down = row - shared.top, right = column - shared.left;
                const FloatRay ray = down >= 0 && down < windowRows && right >= 0 && right < windowColumns
                                         ? shared.rays[down * windowColumns + right]
                                         : rayAt(number, row, column);
                const float plane = ray.axis == 0 ? x : ray.axis == 1 ? y : z;
                const float a = 1 - fabsf(ray.startA + ray.slopeA * plane - (ray.axis == 0 ? y : x));
                const float b = 1 - fabsf(ray.startB + ray.slopeB * plane - (ray.axis == 2 ? y : z));
                if (a > 0 && b > 0)
                    own.sum += a * b * ray.length;
            }
    }

    ELSA_HOST_DEVICE void finish(const Own& own) const {
        if (isInside(own.voxel))
            volume[(Index{own.voxel.z} * t.size[1] + own.voxel.y) * t.size[0] + own.voxel.x] = own.sum;
    }

    /// The columns or rows on which points land that lie within one voxel of this one, along each axis.
    ELSA_HOST_DEVICE static Span spanOf(const float (&terms)[4], const float (&depth)[4], float x, float y, float z,
                                        int count) {
        const float own = depth[0] * x + depth[1] * y + depth[2] * z + depth[3];
        const float middle = (terms[0] * x + terms[1] * y + terms[2] * z + terms[3]) / own;
        float moves = 0, nearest = own;
        for (int axis = 0; axis < 3; ++axis) {
            moves += fabsf(terms[axis] - middle * depth[axis]);
            nearest -= fabsf(depth[axis]);
        }
        const float radius = moves / fmaxf(nearest, 1e-9F) + 0.01F;
        const auto most = static_cast<float>(count);
        return {static_cast<int>(fminf(fmaxf(ceilf(middle - radius), 0), most)),
                static_cast<int>(fminf(fmaxf(floorf(middle + radius) + 1, 0), most))};
    }

    Traced t;
    const float* lines;
    float* volume;
};

} // namespace elsa::detail
