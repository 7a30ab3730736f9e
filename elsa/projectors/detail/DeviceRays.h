#pragma once

#include "elsa/projectors/Fbp.h"
#include "elsa/projectors/detail/DeviceJob.h"

namespace elsa::detail {

/// The device for projectors that a `device` option stands for. Throws `InputError` if it is unknown or missing.
std::string projectorDevice(const std::string& device);

/// Whether that device runs `DeviceJob`s instead of the CPU's kernels.
bool runsRayJobs(const std::string& device);
void runRayJob(const Application& how, const DeviceJob& job, const float* from, float* to);

/// The projector or its FBP, in either direction and on any device.
void applyProjector(const Projector& projector, const Application& how, const float* from, float* to);
void applyFbp(const Projector& projector, Filter kind, const Application& how, const float* from, float* to);

RayJob projectorJob(const Projector& projector, bool toVolume);
/// Filtering and back-projection with linear interpolation or, unless `toVolume`, their transpose.
RayJob fbpJob(const Projector& projector, Filter filter, bool toVolume);

/// Applies a projector, an FBP or the transpose of one to `count` arrays in the memory of a GPU or, without `gpu`, of
/// the device "emulated". It does nothing, and returns false, if the operator does not run there.
bool applyResident(const LinearOperator<float>& op, std::optional<int> gpu, Index count, const float* from, float* to);

/// Between that device and the host, for small FBPs, a cone beam's projector and their transposes.
double raysDeviation(const std::string& device);

} // namespace elsa::detail
