#pragma once

#include "elsa/projectors/Fbp.h"
#include "elsa/projectors/detail/RayKernels.h"

namespace elsa::detail {

/// The device for projectors that a `device` option stands for. Throws `InputError` if it is unknown or missing.
std::string projectorDevice(const std::string& device);

/// Whether that device runs `RayJob`s instead of the CPU's kernels.
bool runsRayJobs(const std::string& device);
void runRayJob(const std::string& device, const RayJob& job, const float* from, float* to);

RayJob projectorJob(const Projector& projector, bool toVolume);
/// Filtering and back-projection with linear interpolation or, unless `toVolume`, their transpose.
RayJob fbpJob(const Projector& projector, Filter filter, bool toVolume);

/// Applies a projector, an FBP or the transpose of one to `count` arrays in the memory of a GPU or, without `gpu`, of
/// the device "emulated". It does nothing, and returns false, if the operator does not run there.
bool applyResident(const LinearOperator<float>& op, std::optional<int> gpu, Index count, const float* from, float* to);

/// Between that device and the host, for a small FBP and its transpose.
double raysDeviation(const std::string& device);

} // namespace elsa::detail
