#pragma once

// FDK for a `Machine`, in floats. Each value is written by one thread alone, so nothing is added atomically.

#include "elsa/compute/detail/Teams.h"
#include "elsa/projectors/detail/FeldkampTaps.h"

namespace elsa::detail {

/// For each value of the upright frames.
struct WeighFrames {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        float sum = 0;
        taps.forEachTap(i, [&](Index j, float weight) { sum += weight * lines[j]; });
        upright[i] = sum;
    }

    FrameTaps taps;
    const float* lines;
    float* upright;
};

/// Its transpose, for each value of the real frames. The taps of a pixel run from its start to the next one's.
struct GatherUpright {
    struct Tap {
        std::int32_t row, column;
        float weight;
    };

    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index view = i / frames.columns / frames.rows, pixel = i % (frames.rows * frames.columns);
        float sum = 0;
        for (const Tap* tap = taps + starts[pixel]; tap != taps + starts[pixel + 1]; ++tap)
            sum += tap->weight * frames.redundancy[view * frames.width + tap->column] *
                   upright[(view * frames.rows + tap->row) * frames.width + tap->column];
        lines[i] = sum;
    }

    FrameTaps frames;
    const Index* starts;
    const Tap* taps;
    const float* upright;
    float* lines;
};

/// A `FeldkampView`.
struct FloatFeldkampView {
    float lateral[3], depth[3], height[3];
};

/// A `VoxelTaps`.
struct FloatVoxelTaps {
    /// Where the voxels above a point land: in one column, and slice z in the row start + step · z.
    struct Landing {
        float column, weight, start, step;
    };

    ELSA_HOST_DEVICE Landing landingOf(int number, float x, float y) const {
        const FloatFeldkampView& view = views[number];
        const auto at = [&](const float (&terms)[3]) { return fmaf(terms[2], y, fmaf(terms[1], x, terms[0])); };
        const float scale = 1 / at(view.depth);
        return {fmaf(at(view.lateral), scale, center), scale * scale,
                stack ? 0 : fmaf(bottom + at(view.height), scale, centerRow), stack ? 1 : rise * scale};
    }
    /// Beyond its first and last row a frame goes on with their values.
    ELSA_HOST_DEVICE float rowOf(const Landing& at, float z) const {
        return fminf(fmaxf(fmaf(at.step, z, at.start), 0), static_cast<float>(rows - 1));
    }

    const FloatFeldkampView* views;
    int viewCount, rows, columns, width, height, depth;
    float center, centerRow, bottom, rise;
    bool stack;
};

/// Adds the filtered frames to the volume. In each view, a team stages the window that its voxels land in. A thread
/// takes slices above each other, which land in the same two columns.
struct AddFrames {
    static constexpr int slices = 16, windowRows = 32, windowColumns = 40;
    using Voxel = TeamVoxel<16, 16, slices, slices>;
    struct Own {
        Voxel voxel;
        float sums[slices];
    };
    struct Shared {
        float values[windowRows][windowColumns];
        int top, left;
    };

    ELSA_HOST_DEVICE int rounds() const { return taps.viewCount; }
    ELSA_HOST_DEVICE Own start(Index team, int thread) const {
        return {Voxel::of(team, thread, taps.width, taps.height), {}};
    }

    ELSA_HOST_DEVICE float valueAt(int view, int row, int column) const {
        return row >= 0 && row < taps.rows && column >= 0 && column < taps.columns
                   ? readOnly(frames + (Index{view} * taps.rows + row) * taps.columns + column)
                   : 0;
    }

    ELSA_HOST_DEVICE void stage(const Own& own, int thread, int view, Shared& shared) const {
        const auto middle = taps.landingOf(view, own.voxel.middleX, own.voxel.middleY);
        const int top = windowAround(taps.rowOf(middle, own.voxel.middleZ), windowRows);
        const int left = windowAround(middle.column, windowColumns);
        for (int i = thread; i < windowRows * windowColumns; i += teamThreads)
            shared.values[i / windowColumns][i % windowColumns] =
                valueAt(view, top + i / windowColumns, left + i % windowColumns);
        if (thread == 0) {
            shared.top = top;
            shared.left = left;
        }
    }

    ELSA_HOST_DEVICE void use(Own& own, int view, const Shared& shared) const {
        const Voxel& voxel = own.voxel;
        const auto at = taps.landingOf(view, static_cast<float>(voxel.x), static_cast<float>(voxel.y));
        if (voxel.x >= taps.width || voxel.y >= taps.height ||
            !(at.column > -1 && at.column < static_cast<float>(taps.columns)))
            return;
        const auto left = static_cast<int>(floorf(at.column));
        const float right = at.column - floorf(at.column);
        const auto addFrom = [&](const auto& valueOf) {
            for (int z = 0; z < slices; ++z) {
                const float row = taps.rowOf(at, static_cast<float>(voxel.z + z));
                const auto lower = static_cast<int>(row);
                const auto inRow = [&](int y) { return (1 - right) * valueOf(y, left) + right * valueOf(y, left + 1); };
                const float up = row - floorf(row);
                own.sums[z] += at.weight * ((1 - up) * inRow(lower) + up * inRow(lower + 1));
            }
        };
        const auto rowAt = [&](int z) { return static_cast<int>(taps.rowOf(at, static_cast<float>(voxel.z + z))); };
        if (left >= shared.left && left + 1 < shared.left + windowColumns && rowAt(0) >= shared.top &&
            rowAt(slices - 1) + 1 < shared.top + windowRows)
            addFrom([&](int row, int column) { return shared.values[row - shared.top][column - shared.left]; });
        else
            addFrom([&](int row, int column) { return valueAt(view, row, column); });
    }

    ELSA_HOST_DEVICE void finish(const Own& own) const {
        const Voxel& voxel = own.voxel;
        for (int z = 0; z < slices; ++z)
            if (voxel.x < taps.width && voxel.y < taps.height && voxel.z + z < taps.depth)
                volume[(Index{voxel.z + z} * taps.height + voxel.y) * taps.width + voxel.x] += own.sums[z];
    }

    FloatVoxelTaps taps;
    const float* frames;
    float* volume;
};

/// Its transpose, for each value of the filtered frames. The voxels that land in a column lie along a line.
struct GatherVoxels {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const auto column = static_cast<float>(i % taps.columns);
        const auto row = static_cast<int>(i / taps.columns % taps.rows);
        const auto number = static_cast<int>(i / taps.columns / taps.rows);
        const FloatFeldkampView& view = taps.views[number];
        // A voxel's distance from this column, times its depth.
        const auto term = [&](int which) { return view.lateral[which] - (column - taps.center) * view.depth[which]; };
        const bool alongY = fabsf(term(1)) > fabsf(term(2));
        const float across = alongY ? term(1) : term(2), along = alongY ? term(2) : term(1);
        const float deepest = view.depth[0] + fmaxf(view.depth[1], 0) * static_cast<float>(taps.width) +
                              fmaxf(view.depth[2], 0) * static_cast<float>(taps.height);
        const float reach = deepest / fabsf(across) + 0.01F;
        float sum = 0;
        for (int line = 0; line < (alongY ? taps.height : taps.width); ++line) {
            const float middle = -(term(0) + along * static_cast<float>(line)) / across;
            const int count = alongY ? taps.width : taps.height;
            for (int at = within(middle - reach, count), end = within(middle + reach, count); at < end; ++at)
                sum += sumAbove(number, alongY ? at : line, alongY ? line : at, column, row);
        }
        frames[i] = sum;
    }

    /// The next whole number, from 0 to `count`.
    ELSA_HOST_DEVICE static int within(float place, int count) {
        return static_cast<int>(fminf(fmaxf(ceilf(place), 0), static_cast<float>(count)));
    }

    ELSA_HOST_DEVICE float sumAbove(int view, int x, int y, float column, int row) const {
        const auto at = taps.landingOf(view, static_cast<float>(x), static_cast<float>(y));
        const float share = 1 - fabsf(at.column - column);
        if (!(share > 0))
            return 0;
        const auto sliceAt = [&](int other) {
            return within((static_cast<float>(other) - at.start) / at.step, taps.depth);
        };
        float sum = 0;
        for (int z = row == 0 ? 0 : sliceAt(row - 1), end = row == taps.rows - 1 ? taps.depth : sliceAt(row + 1);
             z < end; ++z)
            sum += fmaxf(1 - fabsf(taps.rowOf(at, static_cast<float>(z)) - static_cast<float>(row)), 0) *
                   readOnly(volume + (Index{z} * taps.height + y) * taps.width + x);
        return share * at.weight * sum;
    }

    FloatVoxelTaps taps;
    const float* volume;
    float* frames;
};

} // namespace elsa::detail
