#pragma once

// The parallel beam's projector and FBP for a device with memory of its own. A GPU and the tests on the host run this
// same code.

#include "elsa/core/Interrupt.h"
#include "elsa/projectors/detail/ParallelRays.h"

namespace elsa::detail {

/// One application of rays, with or without a filter, or of the transpose.
struct RayJob {
    /// With a filter, they end on its extended rows.
    ParallelRays rays;
    bool toVolume = false;
    /// The detector's own columns, and how many more the filter adds at each end.
    Index columns = 0;
    Index margin = 0;
    /// The filter's, for all frequencies of its transform. Empty without a filter.
    std::vector<float> response = {};
    /// About how much of the device's memory to use at once.
    double bytes = 1 << 29;
    /// Whether the two arrays lie in the device's memory. They are then used in place, with all slices at once.
    bool resident = false;
};

/// A few slices on the device. Rows are (view, slice), `pitch` apart, and zero from `columns` on.
struct RaySlab {
    const ParallelView* views;
    Index viewCount, slices, height, width, columns, pitch;
    float* volume;
    float* rows;
};

struct SumRays {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index row = i / slab.pitch;
        const Index column = i % slab.pitch;
        const float* slice = slab.volume + row % slab.slices * slab.height * slab.width;
        slab.rows[i] =
            column < slab.columns
                ? static_cast<float>(raySum(slab.views[row / slab.slices], slice, slab.height, slab.width, column))
                : 0;
    }

    RaySlab slab;
};

struct SumViews {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index slice = i / slab.width / slab.height;
        const Index y = i / slab.width % slab.height;
        const Index x = i % slab.width;
        double sum = 0;
        for (Index view = 0; view < slab.viewCount; ++view)
            sum +=
                voxelSum(slab.views[view], slab.rows + (view * slab.slices + slice) * slab.pitch, slab.columns, y, x);
        slab.volume[i] = static_cast<float>(sum);
    }

    RaySlab slab;
};

/// Repeats the last values of the detector's rows over the margins or, `transposed`, adds the margins to them.
struct ExtendRows {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const Index columns = slab.columns - 2 * margin;
        if (!transposed) {
            const Index column = i % slab.pitch - margin;
            const Index nearest = column < 0 ? 0 : column < columns ? column : columns - 1;
            slab.rows[i] = column < columns + margin ? detector[i / slab.pitch * columns + nearest] : 0;
            return;
        }
        const Index column = i % columns;
        const Index end = column == columns - 1 ? slab.columns : margin + column + 1;
        float sum = 0;
        for (Index k = column == 0 ? 0 : margin + column; k < end; ++k)
            sum += slab.rows[i / columns * slab.pitch + k];
        detector[i] = sum;
    }

    RaySlab slab;
    Index margin;
    bool transposed;
    float* detector;
};

/// A `Machine` has these methods, which work in order:
/// - `allocate(bytes)` gives memory that lasts as long as the machine;
/// - `copy(to, toPitch, from, fromPitch, bytes, count)` copies rows, in either direction;
/// - `each(kernel, count)` calls `kernel(i)` for each index;
/// - `filter(rows, count, pitch, response, length)` multiplies the spectra of rows of `length` numbers, in place.
template <class Machine>
void runRays(Machine& machine, const RayJob& job, const float* from, float* to) {
    const ParallelRays& rays = job.rays;
    const Index views = std::ssize(rays.views);
    const Index length = std::ssize(job.response);
    const Index pitch = length == 0 ? rays.columns : 2 * (length / 2 + 1);
    const Index area = rays.height * rays.width;
    const double fitting = job.bytes / 4 / static_cast<double>(area + views * (2 * pitch + job.columns));
    const auto atOnce = job.resident ? rays.slices : static_cast<Index>(std::clamp<double>(fitting, 1, rays.slices));

    const auto floats = [&](Index count) { return static_cast<float*>(machine.allocate(4 * count)); };
    const auto copyAll = [&](void* target, const void* source, Index bytes) {
        machine.copy(target, bytes, source, bytes, bytes, 1);
        return target;
    };
    const auto uploaded = [&](const void* source, Index bytes) {
        return copyAll(machine.allocate(bytes), source, bytes);
    };
    // `from` is only read.
    const auto place = [&](bool written, Index count) {
        return !job.resident ? floats(count) : written ? to : const_cast<float*>(from);
    };
    float* volume = place(job.toVolume, atOnce * area);
    float* detector = place(!job.toVolume, atOnce * views * job.columns);
    float* padded = length == 0 ? detector : floats(atOnce * views * pitch);
    const auto* table = static_cast<ParallelView*>(uploaded(rays.views.data(), views * sizeof(ParallelView)));
    RaySlab slab{table, views, atOnce, rays.height, rays.width, rays.columns, pitch, volume, padded};
    const auto* response = static_cast<float*>(length == 0 ? nullptr : uploaded(job.response.data(), 4 * length));

    for (Index first = 0; first < rays.slices; first += atOnce) {
        throwIfInterrupted();
        slab.slices = std::min(atOnce, rays.slices - first);
        const Index rows = views * slab.slices;
        const Index wholeView = 4 * rays.slices * job.columns;
        const Index ourView = 4 * slab.slices * job.columns;
        if (job.toVolume) {
            if (!job.resident)
                machine.copy(detector, ourView, from + first * job.columns, wholeView, ourView, views);
            if (length > 0) {
                machine.each(ExtendRows{slab, job.margin, false, detector}, rows * pitch);
                machine.filter(slab.rows, rows, pitch, response, length);
            }
            machine.each(SumViews{slab}, slab.slices * area);
            if (!job.resident)
                copyAll(to + first * area, slab.volume, 4 * slab.slices * area);
        } else {
            if (!job.resident)
                copyAll(slab.volume, from + first * area, 4 * slab.slices * area);
            machine.each(SumRays{slab}, rows * pitch);
            if (length > 0) {
                machine.filter(slab.rows, rows, pitch, response, length);
                machine.each(ExtendRows{slab, job.margin, true, detector}, rows * job.columns);
            }
            if (!job.resident)
                machine.copy(to + first * job.columns, wholeView, detector, ourView, ourView, views);
        }
    }
}

} // namespace elsa::detail
