#include "elsa/pipeline/detail/Plan.h"

#include "elsa/compute/detail/Fft.h"
#include "elsa/core/Threads.h"
#include "elsa/core/detail/Cores.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Paging.h"
#include "elsa/geometry/detail/Geometries.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

/// The program itself, its libraries' tables and its stacks.
constexpr double programBytes = 40 << 20;
/// A slab of more bytes is no faster, unless it is thin or of a cone beam.
constexpr double enoughBytes = 1 << 28;
/// The CPU's back-projections work on so many slices at once.
constexpr Index lanes = 8;

/// What FBP holds beside its input and its output.
double workspaceOf(const Projector& projector) {
    const auto* beam = std::get_if<ParallelBeam>(&projector.geometry());
    if (beam == nullptr)
        return feldkampWorkspace(projector);
    const auto size = static_cast<double>(projector.domain().shape().back());
    const double reach = size / std::sqrt(2) + std::max(beam->center(), beam->columns() - beam->center());
    const double waves = Fft::quickLength(static_cast<Index>(2 * reach) + 4) / 2.0;
    return 8.0 * lanes *
           (beam->views() * waves + size * Fft::quickLength(1.5 * size + 1) / 2 + 32 * size * threadCount());
}

/// What one worker holds for a slab.
double slabBytes(const SlabSource& source, const Demand& demand, Index thickness, bool overlapped) {
    const double slice = 4.0 * source.volume[1] * source.volume[2];
    double most = 0;
    // In a cone beam, the slabs furthest from the source's plane read the most rows.
    const Index spare = source.slices.size() - thickness;
    for (Index eighth = 0; eighth <= 8; ++eighth) {
        const Index first = source.slices.begin + spare * eighth / 8;
        const Range computed = source.withHalo({first, first + thickness}, demand.halo);
        const Slab slab = source.slab(computed);
        const Views::Bytes rows = source.views.bytes({slab.views, slab.rows});
        const Index held = demand.solves ? enclosureOf(slab.projector).projector.domain().shape()[0] : computed.size();
        // A solver's projector keeps the way of each column's rays, and margins above and below its rows.
        const double rays = demand.solves ? 300.0 * slab.views.size() * source.views.shape()[2] : 0;
        const double working =
            demand.sinograms * rows.result + demand.slices * slice * held + workspaceOf(slab.projector) + rays;
        most = std::max(most, std::max(rows.peak, working) +
                                  (overlapped ? rows.raw + demand.results * slice * thickness : 0));
    }
    return demand.fixed + 1.05 * most + 2 * slice;
}

/// The most slices that are solved for the sake of one.
Index reachOf(const SlabSource& source, Index halo) {
    Index most = 0;
    for (const Index z : {source.slices.begin, (source.slices.begin + source.slices.end) / 2, source.slices.end - 1})
        most = std::max(
            most, enclosureOf(source.slab(source.withHalo({z, z + 1}, halo)).projector).projector.domain().shape()[0]);
    return most;
}

SlabPlan slabsWithin(const Costs& costs, double budget) {
    if (costs.demand.solves) {
        // Thinner slabs would spend most of their time on their neighbours.
        const Index thickness = costs.thickestWithin(budget, false);
        if (2 * thickness >= std::min(2 * costs.slices, costs.reach) && budget >= costs.leastUnpaged())
            return {budget, ceilDiv(costs.slices, ceilDiv(costs.slices, thickness))};
        return {budget, ceilDiv(costs.slices, ceilDiv(costs.slices, 4 * costs.reach)), false, true};
    }
    // Reading and writing overlap with the work, unless that leaves too little room for the work itself.
    const bool overlapped = costs.workers == 1 &&
                            costs.thickestWithin(budget, true) >= std::min(lanes, costs.thickestWithin(budget, false));
    if (costs.demand.whole)
        return {budget, costs.slices, overlapped};
    // The first slab is read and the last one written with nothing to hide that, so a short job takes thinner ones.
    const Index thin =
        lanes *
        (overlapped && !costs.cone && costs.sharedRows == 0 ? std::clamp<Index>(costs.slices / lanes / 16, 1, 4) : 4);
    const Index enough = costs.thickestWithin(costs.bytes(1, false) + enoughBytes * (costs.cone ? 16 : 1), false);
    Index thickness = std::clamp<Index>(costs.thickestWithin(budget, overlapped), 1, std::max(enough, thin));
    if (const Index computed = thickness + 2 * costs.demand.halo; thickness < costs.slices && computed > lanes)
        thickness = std::max<Index>(computed / lanes * lanes - 2 * costs.demand.halo, 1);
    return {budget, thickness, overlapped};
}

} // namespace

double Costs::leastUnpaged() const {
    return std::max(bytes(demand.whole ? slices : 1, false), surveyBytes);
}

double Costs::least() const {
    return demand.solves ? std::min(leastUnpaged(), programBytes + demand.fixed + workers * Paging::leastBytes)
                         : leastUnpaged();
}

const char* Costs::remedy() const {
    if (advice != nullptr)
        return advice;
    return demand.whole ? "this method needs all slices at once, so try --slice-range or --bin"
                        : "make it smaller with --size or --bin";
}

Index Costs::thickestWithin(double budget, bool overlapped) const {
    Range between{0, slices + 1};
    while (between.size() > 1) {
        const Index middle = between.begin + between.size() / 2;
        (bytes(middle, overlapped) <= budget ? between.begin : between.end) = middle;
    }
    return between.begin;
}

Costs costsOf(const SlabSource& source, const Demand& demand, int workers, double surveyBytes) {
    return {format("{}: a volume of {}", source.layout().name, toString(source.shape())),
            source.slices.size(),
            demand,
            rowsOf(source.geometry).has_value(),
            workers,
            [&source, demand, busy = demand.whole ? 1 : workers](Index thickness, bool overlapped) {
                return programBytes + source.views.standingBytes() +
                       busy * slabBytes(source, demand, thickness, overlapped);
            },
            programBytes + surveyBytes,
            demand.solves ? reachOf(source, demand.halo) : 0,
            demand.halo + source.views.halo()};
}

SlabPlan planSlabs(const Costs& costs, std::optional<double> limit, double available) {
    requireWithin("--memory, in bytes,", limit.value_or(1), 1, 1e18);
    const double least = costs.least();
    if (limit && least > *limit)
        fail("{} needs {} of memory, and --memory allows {}; raise that, or {}", costs.job, formatBytes(least),
             formatBytes(*limit), costs.remedy());
    const double budget = std::max(limit ? std::min(*limit, 0.9 * available) : available / 2, least);

    SlabPlan plan = slabsWithin(costs, budget);
    plan.sharedRows = costs.sharedRows;
    plan.spare = std::max(budget - std::max(costs.bytes(plan.thickness, plan.overlapped), costs.surveyBytes), 0.0);
    return plan;
}

std::vector<Range> shareSlabs(const std::vector<Range>& gaps, const Costs& costs, Index thickness, int rank,
                              int ranks) {
    Index missing = 0;
    for (const Range gap : gaps)
        missing += gap.size();
    // Counted within the missing slices.
    const Range own = costs.demand.whole ? Range{0, rank == 0 ? missing : 0} : evenShare(missing, rank, ranks);
    // Every worker gets as many slabs, unless it turns out to be the slower one.
    if (costs.workers > 1 && !costs.demand.whole && own.size() > 0)
        thickness = ceilDiv(own.size(), roundUp(ceilDiv(own.size(), thickness), costs.workers));
    std::vector<Range> slabs;
    for (Index before = 0; const Range gap : gaps) {
        const Index shift = gap.begin - before;
        const Index end = std::min(own.end, before + gap.size());
        for (Index first = std::max(own.begin, before); first < end; first += thickness)
            slabs.push_back({shift + first, shift + std::min(first + thickness, end)});
        before += gap.size();
    }
    return slabs;
}

} // namespace elsa::detail
