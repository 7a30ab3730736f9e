#pragma once

#include "elsa/geometry/Scan.h"
#include "elsa/report/Report.h"

namespace elsa {

/// Reconstructs a raw scan and denoises it with a network that is trained on that scan alone. The same seed, steps
/// and number of threads give the same volume, bit for bit.
DataContainer<float> denoise(const Scan& scan, const DenoiseOptions& options = {}, Report* report = nullptr);

/// The same into a file, slab by slab.
Report denoiseToFile(const Scan& scan, const OutputOptions& output, const DenoiseOptions& options = {});

} // namespace elsa
