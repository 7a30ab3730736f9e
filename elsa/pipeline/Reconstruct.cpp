#include "elsa/pipeline/Reconstruct.h"

#include "elsa/core/Progress.h"
#include "elsa/core/detail/Names.h"
#include "elsa/pipeline/detail/Job.h"
#include "elsa/projectors/Fbp.h"

namespace elsa {
namespace {

constexpr detail::Names<Method, 6> methods{"method", {"fbp", "sirt", "cgls", "tv", "learned", "pnp"}};

DataContainer<float> run(const Scan& scan, const ReconstructOptions& options, const OutputOptions* output,
                         Report* report) {
    if (options.method != Method::Fbp)
        detail::fail("--method {} is not available", toString(options.method));
    detail::Job job(scan, options.scan, options.geometry, options.device, options.threads, output);
    const Index atOnce = job.slicesPerSlab(2, 2, 0);
    job.start({{"method", std::string("fbp")}, {"filter", toString(options.filter)}});

    Progress progress("reconstructing", job.rows().size(), "slices");
    for (Index first = job.rows().begin; first < job.rows().end; first += atOnce) {
        const Range rows{first, std::min(first + atOnce, job.rows().end)};
        job.deliver(fbp(job.projector(rows.size()), job.lines().read(rows), {options.filter}));
        progress.advance(rows.size());
    }
    DataContainer<float> volume = job.finish();
    if (report != nullptr)
        *report = job.report();
    return volume;
}

} // namespace

Method parseMethod(const std::string& name) {
    return methods.parse(name);
}

std::string toString(Method method) {
    return methods[method];
}

DataContainer<float> reconstruct(const Scan& scan, const ReconstructOptions& options, Report* report) {
    return run(scan, options, nullptr, report);
}

Report reconstructToFile(const Scan& scan, const OutputOptions& output, const ReconstructOptions& options) {
    Report report;
    run(scan, options, &output, &report);
    return report;
}

} // namespace elsa
