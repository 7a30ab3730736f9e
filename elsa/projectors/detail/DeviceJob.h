#pragma once

// Projectors and FBP of any geometry on a `Machine`, which RayKernels.h describes.

#include "elsa/projectors/detail/ConeKernels.h"
#include "elsa/projectors/detail/RayKernels.h"

#include <span>
#include <string>
#include <variant>

namespace elsa::detail {

struct Application {
    std::string device;
    bool toVolume = false;
    /// Whether both arrays lie in the memory of the device, which then must run `DeviceJob`s.
    bool resident = false;
};

struct TraceJob {
    const ConeRays* rays;
};

/// Its tables are the host's.
struct FeldkampJob {
    FrameTaps frames;
    VoxelTaps voxels;
    std::span<const float> response;
};

using DeviceJob = std::variant<RayJob, TraceJob, FeldkampJob>;

struct Clear {
    ELSA_HOST_DEVICE void operator()(Index i) const { values[i] = 0; }

    float* values;
};

/// The two arrays of a job on the device. The result starts as zeros.
template <class Machine>
class Workspace {
public:
    Workspace(Machine& machine, const Application& how, Index voxels, Index pixels, const float* from, float* to)
        : machine_(machine), host_(how.resident ? nullptr : to), count_(how.toVolume ? voxels : pixels),
          from_(how.resident ? from : upload(from, how.toVolume ? pixels : voxels)),
          to_(how.resident ? to : floats(count_)) {
        machine.each(Clear{to_}, count_);
    }

    float* floats(Index count) { return static_cast<float*>(machine_.allocate(4 * count)); }

    template <class T>
    const T* upload(const T* values, Index count) {
        const Index bytes = count * sizeof(T);
        void* memory = machine_.allocate(bytes);
        machine_.copy(memory, bytes, values, bytes, bytes, 1);
        return static_cast<const T*>(memory);
    }

    const float* from() const { return from_; }
    float* to() const { return to_; }

    void finish() {
        if (host_ != nullptr)
            machine_.copy(host_, 4 * count_, to_, 4 * count_, 4 * count_, 1);
    }

private:
    Machine& machine_;
    float* host_;
    Index count_;
    const float* from_;
    float* to_;
};

template <class Machine>
void runTrace(Machine& machine, const Application& how, const ConeRays& rays, const float* from, float* to) {
    const Index pixels = std::ssize(rays.views) * rays.rows * rays.columns;
    Workspace<Machine> space(machine, how, rays.grid.count(), pixels, from, to);
    const RayTaps taps{space.upload(rays.views.data(), std::ssize(rays.views)), rays.rows, rays.columns, rays.grid};
    machine.each(AddProduct<RayTaps>{taps, how.toVolume, space.from(), space.to()}, pixels);
    space.finish();
}

template <class Machine>
void runFeldkamp(Machine& machine, const Application& how, const FeldkampJob& job, const float* from, float* to) {
    FrameTaps frames = job.frames;
    VoxelTaps voxels = job.voxels;
    const Index views = voxels.viewCount;
    const Index frame = frames.rows * frames.columns;
    const Index length = std::ssize(job.response);
    Workspace<Machine> space(machine, how, voxels.grid.count(), views * frame, from, to);
    frames.pixels = space.upload(frames.pixels, frames.rows * frames.width);
    frames.redundancy = space.upload(frames.redundancy, views * frames.width);
    voxels.views = space.upload(voxels.views, views);
    voxels.pitch = 2 * (length / 2 + 1);
    const float* response = space.upload(job.response.data(), length);

    const Index atOnce = std::min<Index>(std::clamp<Index>((1 << 26) / (frames.rows * voxels.pitch), 1, 64), views);
    float* upright = space.floats(atOnce * frames.rows * frames.width);
    float* padded = space.floats(atOnce * frames.rows * voxels.pitch);
    const RaySlab slab{nullptr, 0, 0, 0, 0, voxels.columns, voxels.pitch, nullptr, padded};
    const ExtendRows extend{slab, (voxels.columns - frames.width) / 2, !how.toVolume, upright};
    for (Index first = 0; first < views; first += voxels.viewCount) {
        throwIfInterrupted();
        voxels.viewCount = std::min(atOnce, views - first);
        const Index rows = voxels.viewCount * frames.rows;
        if (how.toVolume) {
            machine.each(Clear{upright}, rows * frames.width);
            machine.each(AddProduct<FrameTaps>{frames, false, space.from() + first * frame, upright},
                         rows * frames.width);
            machine.each(extend, rows * voxels.pitch);
            machine.filter(padded, rows, voxels.pitch, response, length);
            machine.each(AddProduct<VoxelTaps>{voxels, false, padded, space.to()}, voxels.grid.count());
        } else {
            machine.each(Clear{padded}, rows * voxels.pitch);
            machine.each(AddProduct<VoxelTaps>{voxels, true, space.from(), padded}, voxels.grid.count());
            machine.filter(padded, rows, voxels.pitch, response, length);
            machine.each(extend, rows * frames.width);
            machine.each(AddProduct<FrameTaps>{frames, true, upright, space.to() + first * frame}, rows * frames.width);
        }
        frames.redundancy += voxels.viewCount * frames.width;
        voxels.views += voxels.viewCount;
    }
    space.finish();
}

template <class Machine>
void runDeviceJob(Machine& machine, const Application& how, const DeviceJob& job, const float* from, float* to) {
    if (const auto* trace = std::get_if<TraceJob>(&job))
        return runTrace(machine, how, *trace->rays, from, to);
    if (const auto* feldkamp = std::get_if<FeldkampJob>(&job))
        return runFeldkamp(machine, how, *feldkamp, from, to);
    RayJob parallel = std::get<RayJob>(job);
    parallel.resident = how.resident;
    runRays(machine, parallel, from, to);
}

/// In the CUDA module. It returns once the result is written.
extern "C" void elsaRunRays(int gpu, const Application& how, const DeviceJob& job, const float* from, float* to);

} // namespace elsa::detail
