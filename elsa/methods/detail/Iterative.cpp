#include "elsa/methods/detail/Iterative.h"

#include "elsa/geometry/detail/Geometries.h"
#include "elsa/preprocess/detail/Surroundings.h"
#include "elsa/restoration/detail/QuickTv.h"

namespace elsa::detail {

Iterative::Iterative(const ReconstructOptions& options, const Demand& copies) : options_(options), copies_(copies) {
    requireWithin("--iterations", options.iterations.value_or(1), 1, 1e9);
    if (options.bounds && !(options.bounds->first <= options.bounds->second))
        fail("--bounds {:g}:{:g} leave no value; the lower one comes first", options.bounds->first,
             options.bounds->second);
}

Demand Iterative::demand(const SlabSource& source) const {
    Demand demand = copies_;
    // A slab's outer slices lack the rays of a cone that cross its neighbours.
    demand.halo = std::max<Index>(demand.halo, rowsOf(source.geometry) ? 4 : 0);
    demand.solves = demand.halo > 0;
    return demand;
}

Prepared Iterative::solvingBy(const Solve& solve, std::optional<double> weight) const {
    Prepared prepared{slabAtOnce([this, solve](const SlabInput& slab, int) {
        SolverOptions<float> solving{.iterations = options_.iterations};
        if (options_.bounds)
            solving.bounds = {options_.bounds->first, options_.bounds->second};
        const auto [larger, slices] = enclosureOf(slab.projector);
        // What lies beyond the grid would pile up in its rim.
        const DataContainer<float> solved = slab.surroundings > 0
                                                ? solve(larger,
                                                        containedLines(larger, slab.lines) +=
                                                        larger(surroundingsOf(larger, slab.lines, slab.surroundings)),
                                                        solving)
                                                : solve(larger, slab.lines, solving);
        const Index first = slices.begin + slab.slices.begin - slab.computed.begin;
        DataContainer<float> volume({slab.slices.size(), solved.shape(1), solved.shape(2)});
        volume.assign(solved.slice(first, first + slab.slices.size()));
        return volume;
    })};
    prepared.resident = true;
    if (options_.iterations)
        prepared.notes.set("iterations", *options_.iterations);
    if (weight) {
        prepared.notes.set("weight", *weight);
        prepared.findings.set("weight", *weight);
    }
    return prepared;
}

} // namespace elsa::detail
