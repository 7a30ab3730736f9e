#pragma once

#include "elsa/pipeline/detail/Settings.h"
#include "elsa/report/Report.h"

namespace elsa::detail {

/// Reconstructs or denoises, on all ranks of the request's communicator. The volume is empty if it went to a file.
DataContainer<float> run(const Scan& scan, const Request& request, Report* report);

} // namespace elsa::detail
