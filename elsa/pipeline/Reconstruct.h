#pragma once

#include "elsa/geometry/Scan.h"
#include "elsa/methods/Method.h"
#include "elsa/report/Report.h"

namespace elsa {

/// From a raw scan to its volume (z, y, x), by default through filtered back-projection.
DataContainer<float> reconstruct(const Scan& scan, const ReconstructOptions& options = {}, Report* report = nullptr);

/// The same into a file, slab by slab.
Report reconstructToFile(const Scan& scan, const OutputOptions& output, const ReconstructOptions& options = {});

} // namespace elsa
