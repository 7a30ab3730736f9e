#pragma once

#include "elsa/pipeline/detail/Settings.h"

namespace elsa::detail {

/// These run a request of their task. The volume is empty if it went to a file.
DataContainer<float> runReconstruction(const Scan& scan, const Request& request, Report* report);
DataContainer<float> runDenoising(const Scan& scan, const Request& request, Report* report);

inline DataContainer<float> run(const Scan& scan, const Request& request, Report* report) {
    return (request.task == Task::Denoise ? runDenoising : runReconstruction)(scan, request, report);
}

/// Refuses an empty path, which would mean memory.
OutputOptions requirePath(const OutputOptions& output);

} // namespace elsa::detail
