#pragma once

// The two methods of `Task::Denoise`, and what they share.

#include "elsa/learned/detail/Trial.h"
#include "elsa/methods/detail/Methods.h"

namespace elsa::detail {

/// The network's tensors and its libraries' code.
inline constexpr double networkBytes = 96 << 20;

/// By default, and for a model that it has trained.
std::unique_ptr<SlabMethod> restoring(const Request& request, const Staff& staff,
                                      std::optional<ml::Model<float>> model);
/// For any other model, which maps adjacent slices of an FBP to the middle one.
std::unique_ptr<SlabMethod> byNoise2Inverse(const Request& request, const Staff& staff, ml::Model<float> model);

/// Where the first worker's network runs.
ml::LoadOptions loadingFor(const DenoiseOptions& options, const Staff& staff);
/// Keeps the staff, and with it the network, to the devices that give the CPU's results at these shapes.
void tryDevices(const Trial& trial, ml::Model<float>& network, const DenoiseOptions& options, Staff& staff,
                Workshop& workshop);
/// The recipe's batch is divided among the workers, as long as each is left enough to keep it busy.
Index batchSizeFor(const Staff& staff);
Index patchesOfDevice(const Staff& staff);
/// Each part of a job draws its own.
std::uint64_t seedFor(const DenoiseOptions& options, const Pool& pool);
/// Adds a copy of the first network for each further worker.
void copyToWorkers(std::vector<ml::Model<float>>& networks, const DenoiseOptions& options, const Staff& staff);
/// For the report.
std::string deviceOf(const ml::Model<float>& first, const Staff& staff);

} // namespace elsa::detail
