#include "elsa/methods/detail/Iterative.h"

#include "elsa/geometry/detail/Geometries.h"

namespace elsa::detail {

Iterative::Iterative(const ReconstructOptions& options, const Demand& copies) : options_(options), copies_(copies) {
    requireWithin("--iterations", options.iterations.value_or(1), 1, 1e9);
    if (options.bounds && !(options.bounds->first <= options.bounds->second))
        fail("--bounds {:g}:{:g} leave no value; the lower one comes first", options.bounds->first,
             options.bounds->second);
}

Demand Iterative::demand(const SlabSource& source) const {
    Demand demand = copies_;
    if (!rowsOf(source.geometry))
        return demand;
    // A cone's rays cross the slices.
    const Projector projector = source.slab(source.slices).projector;
    const Index size = projector.domain().size();
    demand.fixed = sizeof(float) * (demand.slices * (enclosureOf(projector).projector.domain().size() - size) + size);
    demand.whole = true;
    return demand;
}

Prepared Iterative::solvingBy(const Solve& solve, std::optional<double> weight) const {
    Prepared prepared{slabAtOnce([this, solve](const SlabInput& slab, int) {
        SolverOptions<float> solving{.iterations = options_.iterations};
        if (options_.bounds)
            solving.bounds = {options_.bounds->first, options_.bounds->second};
        if (!rowsOf(slab.projector.geometry()))
            return solve(slab.projector, slab.lines, solving);
        const auto [larger, slices] = enclosureOf(slab.projector);
        DataContainer<float> volume(slab.projector.domain());
        volume.assign(solve(larger, slab.lines, solving).slice(slices.begin, slices.end));
        return volume;
    })};
    if (options_.iterations)
        prepared.notes.set("iterations", *options_.iterations);
    if (weight) {
        prepared.notes.set("weight", *weight);
        prepared.findings.set("weight", *weight);
    }
    return prepared;
}

} // namespace elsa::detail
