#include "elsa/pipeline/Reconstruct.h"

#include "elsa/core/detail/Names.h"
#include "elsa/pipeline/detail/Job.h"
#include "elsa/pipeline/detail/Methods.h"
#include "elsa/pipeline/detail/Run.h"

namespace elsa {
namespace {

constexpr detail::Names<Method, 6> methods{"method", {"fbp", "sirt", "cgls", "tv", "learned", "pnp"}};

DataContainer<float> reconstructOnRank(const Scan& scan, detail::Request request, Report* report) {
    using namespace detail;
    if (request.method == Method::Learned && !request.geometry.size)
        request.geometry.size =
            Reconstructor({.method = request.method, .device = "cpu", .model = request.model}).size();
    Job job(scan, request, request.method == Method::Fbp);
    std::vector<std::optional<Reconstructor>> ofWorkers(job.workforce().workers());
    Reconstructor& method = ofWorkers[0].emplace(job.resolved().reconstruction());
    method.setUnits(job.report());
    job.start({.sinograms = method.sinograms(),
               .slices = method.slices(),
               .fixed = method.extraBytes(job.sinograms().slab(job.slices(), "cpu").projector),
               .whole = !method.slicewise(job.sinograms().geometry())});
    if (request.method == Method::Tv && !request.weight) {
        // The same slice whatever the slice range, so that a part of a volume equals that part of the whole.
        Sinograms& sinograms = job.sinograms();
        const Index middle = sinograms.volume()[0] / 2;
        const Slab slab = sinograms.slab({middle, middle + 1}, job.workforce().projectorDevice(0));
        method.calibrate(slab.projector, sinograms.lines(sinograms.fetch(slab.rows), slab.rows));
    }
    job.resolved().filter = request.reconstruction().filter;
    if (method.notes().contains("weight"))
        job.resolved().weight = method.notes().number("weight");
    job.open(method.notes());

    job.makeSlabs("reconstructing", [&](const SlabInput& slab, const Workforce::Tick& tick) {
        std::optional<Reconstructor>& own = ofWorkers[slab.worker];
        if (!own) {
            ReconstructOptions options = request.reconstruction();
            options.device = job.workforce().device(slab.worker);
            own.emplace(options);
        }
        SlabResult result{(*own)(slab.projector, slab.lines)};
        tick(slab.slices.size());
        return result;
    });
    DataContainer<float> volume = job.finish();
    if (report != nullptr)
        *report = job.report();
    return volume;
}

} // namespace

DataContainer<float> detail::runReconstruction(const Scan& scan, const Request& request, Report* report) {
    DataContainer<float> volume;
    request.communicator.together([&] { volume = reconstructOnRank(scan, request, report); });
    return volume;
}

Method parseMethod(const std::string& name) {
    return methods.parse(name);
}

std::string toString(Method method) {
    return methods[method];
}

DataContainer<float> reconstruct(const Scan& scan, const ReconstructOptions& options, Report* report) {
    return detail::runReconstruction(scan, detail::Request(options), report);
}

Report reconstructToFile(const Scan& scan, const OutputOptions& output, const ReconstructOptions& options) {
    Report report;
    detail::runReconstruction(scan, detail::Request(options, detail::requirePath(output)), &report);
    return report;
}

} // namespace elsa
