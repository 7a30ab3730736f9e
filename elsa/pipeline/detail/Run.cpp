// The way from a scan to a volume. `runOnRank` at the end reads from top to bottom.

#include "elsa/pipeline/detail/Run.h"

#include "elsa/core/Threads.h"
#include "elsa/core/detail/AvailableMemory.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Paging.h"
#include "elsa/core/detail/Recycling.h"
#include "elsa/pipeline/detail/Identity.h"
#include "elsa/pipeline/detail/RankWorkshop.h"
#include "elsa/pipeline/detail/Reporting.h"
#include "elsa/pipeline/detail/Resuming.h"
#include "elsa/pipeline/detail/Runner.h"
#include "elsa/pipeline/detail/Surveys.h"
#include "elsa/pipeline/detail/TimeSeries.h"
#include "elsa/preprocess/detail/Orientation.h"

namespace elsa::detail {
namespace {

/// Refuses a job that does not fit --memory or this machine.
SlabPlan planHere(const Costs& costs, const Shape& output, const Request& request, const Workforce& workforce) {
    const double returned = request.toFile() ? 0 : 4.0 * elementCount(output);
    const SlabPlan plan = planSlabs(costs, request.memory(), availableMemory() / workforce.ranksOnHost() - returned);
    requireMemory(costs.least() * (costs.demand.whole ? 1 : workforce.ranksOnHost()), costs.job, costs.remedy());
    return plan;
}

/// A volume that was all made up is not worth resuming.
void judgeRepairs(const Tally& tally, const std::string& name, const Journal* journal) {
    try {
        tally.requireSignal(name);
    } catch (const InputError&) {
        if (journal != nullptr)
            journal->discard();
        throw;
    }
    tally.report(name);
}

/// No GPU has yet been timed on a parallel beam's FBP, which the CPU does quickly.
std::string devicesFor(const Scan& scan, const Request& request) {
    const bool parallel = !request.geometry().sourceOrigin && !scan.parts().sourceOrigin && !scan.parts().trajectory;
    const bool filtered = request.task == Task::Reconstruct && request.reconstruct.method == Method::Fbp;
    return request.device() == "auto" && parallel && filtered ? "cpu" : request.device();
}

DataContainer<float> runOnRank(const Scan& given, Request request, const JobLinks& links, Report& report) {
    // Open. All that needs no survey is checked, and a job that cannot fit is refused at once.
    const auto start = std::chrono::steady_clock::now();
    const ThreadLimit threads(request.threads());
    Workforce workforce(request.communicator(), devicesFor(given, request));
    const std::vector<Range> times = timesOf(given, request.scan());
    if (!times.empty())
        request.scan().timeSeries = times[0].size();
    const auto method = openMethod(request, {workforce.deviceNames(), workforce.allWorkers()});
    const Outputs outputs(request, filesOf(given));
    ScanOptions reading = request.scan();
    if (!times.empty())
        reading.viewRange = times[times.size() / 2];
    const Scan scan = links.survey ? given : oriented(given, reading, request.geometry());
    const Scan& lead = leadingPart(scan);
    const bool connected = !scan.parts().following.empty();
    ChainOptions cleaning{reading, completed(lead, request.geometry()), ChainOptions::Solver,
                          !request.output.report.empty()};
    method->adjust(cleaning);
    // Parts are cropped once they are joined, and until the survey the field is not known.
    const GeometryOptions framing = cleaning.geometry;
    cleaning.geometry.roi = {};
    const auto sourceOf = [&](const Views& views) {
        return SlabSource(views, cleaning.geometry, connected ? std::nullopt : cleaning.scan.sliceRange);
    };
    const auto costsFor = [&](const SlabSource& source) {
        Demand demand = method->demand(source);
        // Blending holds a slab's sum, and a part's slices twice more.
        demand.slices += connected ? 3 * demand.results : 0;
        return costsOf(source, demand, workforce.workers(), surveyBytes(source.views, cleaning));
    };
    const SlabSource outline = sourceOf(outlineOf(lead, cleaning));
    requireSameOnAllRanks(scan.shape(), request);
    const Scratch scratch{outputs.target().parent_path(), framing.roi ? 0 : outputs.requireRoom(outline.shape())};
    const SlabPlan draft = planHere(costsFor(outline), framing.roi ? Shape{1} : outline.shape(), request, workforce);
    const auto journal = openJournal([&] { return identityOf(scan, request); }, outputs, workforce);
    const Ledger ledger(workforce, journal.get());

    // Survey. The axis decides the field, and with it all sizes.
    std::optional<Paging> paging;
    if (draft.paged)
        paging.emplace(scratch.folder, draft.budget);
    std::optional<Recycling> recycling(std::in_place, draft.spare);
    const Settle settle = [&](const std::string& name, const auto& find) { return ledger.settle(name, find); };
    Surveys surveys(cleaning, scratch, links.survey ? links.survey : settle);
    Chain chain = surveys.first(lead);
    SlabSource source = sourceOf(chain.views);
    const Index size = source.volume[1];
    source.box = connected ? source.box : boxOf(framing, size);
    std::unique_ptr<Assembly> whole;
    if (connected) {
        const auto part = [&](const Scan& own, const std::string& name) { return surveys.part(own, name, size); };
        whole = connectedAssembly(scan, source, {cleaning.scan.sliceRange, cleaning.scan.force, part, settle});
    } else if (!times.empty()) {
        auto series =
            std::make_unique<TimeSeries>(std::ssize(times), source, method->demand(source).times, [&](Index time) {
                SlabSource own = surveys.time(scan, times[time], size);
                own.box = boxOf(framing, size);
                return own;
            });
        source = series->at(std::ssize(times) / 2);
        whole = std::move(series);
    } else {
        whole = plainAssembly(source);
    }
    const auto assembly = framed(std::move(whole), framing, size);

    // Plan.
    outputs.requireRoom(assembly->shape());
    const Costs costs = costsFor(source);
    const SlabPlan plan = planHere(costs, assembly->shape(), request, workforce);
    recycling.emplace(plan.spare);
    debug("slabs of {} slices take about {} of the {} allowed", plan.thickness,
          formatBytes(costs.bytes(plan.thickness, plan.overlapped)), formatBytes(plan.budget));
    if (plan.paged)
        info("the solver's arrays exceed the memory allowed, so they lie in scratch files, which is slower");

    // Prepare.
    RankWorkshop workshop(source, costs, plan, workforce, ledger, outputs.replacesExtras(), links.legacy);
    const Prepared prepared = method->prepare(source, chain.findings, workshop);
    paging.reset();
    const Findings& findings = chain.findings += prepared.findings;
    const Arguments resolved = resolvedArguments(request, framing, source, findings, connected);
    report = reportOf(*assembly, source, framing, findings, workforce);
    report.type = request.output.type;

    // Run.
    ml::Config notes = prepared.notes;
    notes += links.notes;
    const auto destination =
        journal ? inFile(layoutOf(*assembly, source, report, request, resolved, notes),
                         {request.wantsPictures(), framing.mask, links.headroom, links.mostClipped}, outputs, *journal,
                         workforce)
                : inMemory({assembly->shape(), {source.sliceSpacing(), source.voxelSize, source.voxelSize}}, workforce);
    if (costs.demand.whole && workforce.allWorkers() > 1)
        warn("{}: this method needs all slices at once, so one device does all the work", scan.name());
    const std::vector<Range> slabs = slabsLeft(*destination, *assembly, costs, plan.thickness, workforce, report);
    const Runner runner{*assembly,
                        scan.name(),
                        costs.demand.halo,
                        plan,
                        scratch.folder,
                        workforce,
                        *destination,
                        request.task == Task::Denoise ? "denoising" : "reconstructing",
                        assembly->shape()[0] - report.resumedSlices};
    runner.run(slabs, prepared);

    // Commit. The volume gets its name last.
    const Destination::Summary summary = destination->finish();
    if (workforce.leads())
        judgeRepairs(summary.tally, scan.name(), journal.get());
    completeReport(report, scan.parts(), summary, workforce, start);
    if (workforce.leads())
        writeExtras(outputs, {scan, request.output.path, assembly->firstSlice(), resolved, report, findings,
                              summary.before, summary.after});
    DataContainer<float> volume = destination->commit();
    if (journal && workforce.leads())
        info("wrote {}: {} in {}, after {}", outputs.name(), toString(report.shape), report.units,
             formatDuration(report.seconds));
    return times.empty() || journal ? std::move(volume) : volume.reshaped(report.shape);
}

} // namespace

DataContainer<float> run(const Scan& scan, const Request& request, Report* report, const JobLinks& links) {
    DataContainer<float> volume;
    Report own;
    request.communicator().together([&] { volume = runOnRank(scan, request, links, own); });
    if (report != nullptr)
        *report = std::move(own);
    return volume;
}

} // namespace elsa::detail
