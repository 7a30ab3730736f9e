#pragma once

#include "elsa/projectors/Fbp.h"
#include "elsa/projectors/detail/DeviceMaps.h"

namespace elsa::detail {

struct Application {
    std::string device;
    bool toVolume = false;
    /// Whether both arrays lie in the memory of the device, which then must have a machine.
    bool resident = false;
};

/// The device for projectors that a `device` option stands for. Throws `InputError` if it is unknown or missing.
std::string projectorDevice(const std::string& device);

/// The projector or its FBP, in either direction and on any device. They return once the result is written.
void applyProjector(const Projector& projector, const Application& how, const float* from, float* to);
void applyFbp(const Projector& projector, Filter kind, const Application& how, const float* from, float* to);

std::unique_ptr<DeviceMap> projectorMap(const Place& place, const Projector& projector);
/// For a circular beam. `Auto` is the direct algorithm here.
std::unique_ptr<DeviceMap> fbpMap(const Place& place, const Projector& projector, const FbpOptions& options);

/// Applies a map between the projector's shapes. From the host, the slices of a parallel beam go a few at a time: while
/// some are computed, the next travel to the device and the last back. `from` may also be an array of the place.
void applyMap(const DeviceMap& map, const Projector& projector, const Application& how, const float* from, float* to);

/// Applies a projector, an FBP or the transpose of one to `count` arrays in the memory of a GPU or, without `gpu`, of
/// the device "emulated". It does nothing, and returns false, if the operator does not run there.
bool applyResident(const LinearOperator<float>& op, std::optional<int> gpu, Index count, const float* from, float* to);

/// Between that device and the CPU, for small projectors and FBPs of each kind, and their transposes.
double raysDeviation(const std::string& device);

} // namespace elsa::detail
