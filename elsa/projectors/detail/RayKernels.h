#pragma once

// The parallel beam's projector pair and the ramp filter, for a `Machine`. Coordinates and sums are floats, and each
// value is written by one call alone.

#include "elsa/compute/detail/Teams.h"

namespace elsa::detail {

/// A `ParallelView`.
struct FloatView {
    float origin, dx, dy, width, height;
};

/// Between (slice, y, x) and (view, slice, column). One call takes so many slices, which share its weights.
struct RaySlab {
    static constexpr int depth = 4;

    Index groups() const { return (slices + depth - 1) / depth; }

    /// Calls `visit(i, weight)` for the whole numbers below `count` under a triangle, whose weight falls from 1 to 0
    /// within `radius`, the reciprocal of `slope`.
    template <class Visit>
    ELSA_HOST_DEVICE static void underTriangle(float middle, float radius, float slope, int count, const Visit& visit) {
        const auto end = static_cast<int>(fminf(fmaxf(floorf(middle + radius) + 1, 0), static_cast<float>(count)));
        for (auto i = static_cast<int>(fminf(fmaxf(ceilf(middle - radius), 0), static_cast<float>(count))); i < end;
             ++i)
            visit(i, fmaxf(1 - fabsf(static_cast<float>(i) - middle) * slope, 0));
    }

    const FloatView* views;
    int viewCount, slices, height, width, columns;
};

/// For each (view, group of slices, column).
struct SumRays {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const int groups = (slab.slices + RaySlab::depth - 1) / RaySlab::depth;
        const auto column = static_cast<int>(i % slab.columns);
        const auto first = static_cast<int>(i / slab.columns % groups) * RaySlab::depth;
        const Index number = i / slab.columns / groups;
        const FloatView view = slab.views[number];
        const bool steep = fabsf(view.dy) > fabsf(view.dx);
        const float across = steep ? view.dy : view.dx;
        const float start = (static_cast<float>(column) - view.origin) / across;
        const float step = -(steep ? view.dx : view.dy) / across;
        const float radius = view.width / fabsf(across), slope = 1 / radius;
        const Index area = Index{slab.height} * slab.width;
        float sums[RaySlab::depth] = {};
        for (int line = 0; line < (steep ? slab.width : slab.height); ++line)
            RaySlab::underTriangle(start + step * static_cast<float>(line), radius, slope,
                                   steep ? slab.height : slab.width, [&](int at, float weight) {
                                       const float* voxel = volume + first * area +
                                                            Index{steep ? at : line} * slab.width + (steep ? line : at);
                                       for (int z = 0; z < RaySlab::depth; ++z)
                                           if (first + z < slab.slices)
                                               sums[z] += weight * readOnly(voxel + z * area);
                                   });
        for (int z = 0; z < RaySlab::depth; ++z)
            if (first + z < slab.slices)
                rows[(number * slab.slices + first + z) * slab.columns + column] = view.height * sums[z];
    }

    RaySlab slab;
    const float* volume;
    float* rows;
};

/// Its transpose. In each round, a team stages the columns that its voxels land in, for some views.
struct SumViews {
    static constexpr int viewsAtOnce = 8, window = 32;
    static_assert(viewsAtOnce * window == teamThreads);
    using Voxel = TeamVoxel<16, 16, RaySlab::depth, RaySlab::depth>;
    struct Own {
        Voxel voxel;
        float sums[RaySlab::depth];
    };
    struct Shared {
        float values[viewsAtOnce][RaySlab::depth][window];
        int firsts[viewsAtOnce];
    };

    ELSA_HOST_DEVICE int rounds() const { return (slab.viewCount + viewsAtOnce - 1) / viewsAtOnce; }
    ELSA_HOST_DEVICE Own start(Index team, int thread) const {
        return {Voxel::of(team, thread, slab.width, slab.height), {}};
    }

    ELSA_HOST_DEVICE float valueAt(int view, int slice, int column) const {
        return slice < slab.slices && column >= 0 && column < slab.columns
                   ? readOnly(rows + (Index{view} * slab.slices + slice) * slab.columns + column)
                   : 0;
    }

    ELSA_HOST_DEVICE void stage(const Own& own, int thread, int round, Shared& shared) const {
        const int place = thread / window, number = round * viewsAtOnce + place;
        if (number >= slab.viewCount)
            return;
        const FloatView view = slab.views[number];
        const int first = windowAround(view.origin + view.dx * own.voxel.middleX + view.dy * own.voxel.middleY, window);
        for (int z = 0; z < RaySlab::depth; ++z)
            shared.values[place][z][thread % window] = valueAt(number, own.voxel.z + z, first + thread % window);
        if (thread % window == 0)
            shared.firsts[place] = first;
    }

    ELSA_HOST_DEVICE void use(Own& own, int round, const Shared& shared) const {
        const Voxel& voxel = own.voxel;
        if (voxel.x >= slab.width || voxel.y >= slab.height)
            return;
        for (int place = 0, number = round * viewsAtOnce; place < viewsAtOnce && number < slab.viewCount;
             ++place, ++number) {
            const FloatView view = slab.views[number];
            const float middle =
                view.origin + view.dx * static_cast<float>(voxel.x) + view.dy * static_cast<float>(voxel.y);
            RaySlab::underTriangle(middle, view.width, 1 / view.width, slab.columns, [&](int column, float weight) {
                const int at = column - shared.firsts[place];
                for (int z = 0; z < RaySlab::depth; ++z)
                    own.sums[z] +=
                        view.height * weight *
                        (at >= 0 && at < window ? shared.values[place][z][at] : valueAt(number, voxel.z + z, column));
            });
        }
    }

    ELSA_HOST_DEVICE void finish(const Own& own) const {
        const Voxel& voxel = own.voxel;
        for (int z = 0; z < RaySlab::depth; ++z)
            if (voxel.x < slab.width && voxel.y < slab.height && voxel.z + z < slab.slices)
                volume[(Index{voxel.z + z} * slab.height + voxel.y) * slab.width + voxel.x] = own.sums[z];
    }

    RaySlab slab;
    const float* rows;
    float* volume;
};

/// `count` real rows of `columns`, two in each complex row of `length`. `margin` more values at each end repeat the
/// last.
struct PackedRows {
    Index count, columns, margin, length;
    float* packed;
};

/// For each float of the complex rows.
struct PackRows {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index row = i / 2 / rows.length * 2 + i % 2;
        const Index column = i / 2 % rows.length - rows.margin;
        const Index nearest = column < 0 ? 0 : column < rows.columns ? column : rows.columns - 1;
        rows.packed[i] =
            row < rows.count && column < rows.columns + rows.margin ? from[row * rows.columns + nearest] : 0;
    }

    PackedRows rows;
    const float* from;
};

/// Its transpose, for each real value.
struct UnpackRows {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index row = i / rows.columns, column = i % rows.columns;
        const float* values = rows.packed + row / 2 * 2 * rows.length + row % 2;
        const Index end = rows.margin + column + 1 + (column == rows.columns - 1 ? rows.margin : 0);
        float sum = 0;
        for (Index k = column == 0 ? 0 : rows.margin + column; k < end; ++k)
            sum += values[2 * k];
        to[i] = sum;
    }

    PackedRows rows;
    float* to;
};

/// For each float of complex spectra. The response is real.
struct ApplyResponse {
    ELSA_HOST_DEVICE void operator()(Index i) const { spectra[i] *= response[i / 2 % length]; }

    float* spectra;
    const float* response;
    Index length;
};

} // namespace elsa::detail
