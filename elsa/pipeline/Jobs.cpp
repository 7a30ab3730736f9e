#include "elsa/pipeline/Denoise.h"
#include "elsa/pipeline/Reconstruct.h"
#include "elsa/pipeline/detail/Run.h"

namespace elsa {
namespace {

using namespace detail;

Report runToFile(const Scan& scan, const Request& request) {
    if (!request.toFile())
        fail<FileError>("the name of the file to write is empty");
    Report report;
    run(scan, request, &report);
    return report;
}

} // namespace

DataContainer<float> reconstruct(const Scan& scan, const ReconstructOptions& options, Report* report) {
    return run(scan, {.task = Task::Reconstruct, .reconstruct = options}, report);
}

Report reconstructToFile(const Scan& scan, const OutputOptions& output, const ReconstructOptions& options) {
    return runToFile(scan, {.task = Task::Reconstruct, .reconstruct = options, .output = output});
}

DataContainer<float> denoise(const Scan& scan, const DenoiseOptions& options, Report* report) {
    return run(scan, {.task = Task::Denoise, .denoise = options}, report);
}

Report denoiseToFile(const Scan& scan, const OutputOptions& output, const DenoiseOptions& options) {
    return runToFile(scan, {.task = Task::Denoise, .denoise = options, .output = output});
}

} // namespace elsa
