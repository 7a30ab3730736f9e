#include "elsa/methods/detail/Restoration.h"

#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Boxes.h"
#include "elsa/core/detail/Gaussian.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/preprocess/detail/LayoutGeometry.h"
#include "elsa/projectors/detail/FbpWithin.h"
#include "elsa/projectors/detail/FourierProjector.h"
#include "elsa/restoration/detail/Resolution.h"

#include <algorithm>
#include <numeric>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

double meanIn(const Array& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double deviationIn(const Array& values) {
    return std::sqrt(
        std::max(dot(values, values) / static_cast<double>(values.size()) - std::pow(meanIn(values), 2), 0.0));
}

/// The FBP of a simulated scan of the blurred FBP, and that object.
std::pair<Array, Array> scannedAgain(const Array& noisy, const Simulator& simulator, Filter filter) {
    Array object = blurredImages(noisy, 1.5);
    simulator.bound(object);
    Array again = fbp(simulator.projector(object.shape(0)), simulator.lines(object, Random(0)), {filter});
    simulator.adoptSmoothPart(object, again);
    return {std::move(again), std::move(object)};
}

double errorOf(const Array& noisy, const Simulator& simulator, Filter filter) {
    const auto [again, object] = scannedAgain(noisy, simulator, filter);
    return deviationIn(again - object);
}

/// The root mean square of the coarse part of slices where that is negative, within the circle that every view sees.
double negativePart(const Array& slices) {
    const Array coarse = blurredImages(slices, 3);
    const Index size = slices.shape(1);
    double sum = 0;
    for (Index i = 0; i < coarse.size(); ++i)
        if (coarse[i] < 0 && std::hypot(i % size - size / 2.0, Index{i / size} % size - size / 2.0) < 0.45 * size)
            sum += coarse[i] * coarse[i];
    return std::sqrt(sum / static_cast<double>(coarse.size()));
}

Simulator simulatorOf(const SlabSource& source, const Findings& findings, const Grid& grid, const Projector& projector,
                      const Array& noisy, Filter filter) {
    Scanner scanner = scannerIn(findings).value();
    scanner.truncated |= grid.size < grid.field;
    Simulator simulator{sliceGeometryOf(source.layout()),
                        {source.voxelSize, projector.device()},
                        grid.size,
                        scanner,
                        source.layout().columnWeights};
    // Clipping such values would take faint matter with it. A missing wedge's shadows are negative too, and it needs
    // the bound.
    if (!scanner.truncated && !coverageOf(source.layout().angles, pi).arc)
        simulator.scanner.negative =
            negativePart(noisy) > 3 * negativePart(scannedAgain(noisy, simulator, filter).first) +
                                      0.008 * deviationIn(blurredImages(noisy, 3));
    return simulator;
}

SlabInput readWitness(const SlabSource& source, const Findings& findings, Workshop& workshop) {
    const Index z = source.layout().trajectory.empty() ? findings.integer("busy row") : source.volume[0] / 2;
    return workshop.read({z, z + 1});
}

} // namespace

Grid::Grid(const SlabSource& source, bool local) {
    const Layout& layout = source.layout();
    const Index output = source.volume[1];
    field = std::lround(layout.joinedField.value_or(layout.shape[2]) * pixelAtOrigin(source.geometry).width /
                        source.voxelSize);
    solvable = !rowsOf(source.geometry) && !layout.joinedField && 2 * field <= 3 * output && output >= 16;
    // The output's voxels are among the grid's.
    size = solvable && field > output ? field + (field - output) % 2 : output;
    const Box& box = source.box;
    if (const Index side = roundUp(std::max(box.y.size(), box.x.size()) + 64, 8); local && 2 * side <= output) {
        const auto around = [&](Range range) {
            const Index first = std::clamp<Index>((range.begin + range.end - side) / 2, 0, output - side);
            return Range{first, first + side};
        };
        std::tie(place, size, solvable) = std::tuple{Box{around(box.y), around(box.x)}, side, false};
    }
    gridded = solvable && fourierPairIsFaster(Projector(source.geometry, {1, size, size}, {source.voxelSize, "cpu"}));
}

Restoration::Restoration(const SlabSource& source, const Grid& grid, const Findings& findings, Workshop& workshop,
                         Filter filter, Index iterations, bool fused)
    : Restoration(source, grid, findings, readWitness(source, findings, workshop), filter, iterations, fused) {}

Restoration::Restoration(const SlabSource& source, const Grid& grid, const Findings& findings, const SlabInput& witness,
                         Filter filter, Index iterations, bool fused)
    : grid_(grid), outputSize_(source.volume[1]), filter_(filter),
      noisy_(fbpWithin(aroundGrid(witness), witness.lines, filter, wholeGrid())),
      simulator_(simulatorOf(source, findings, grid_, witness.projector, noisy_, filter)),
      error_(errorOf(noisy_, simulator_, filter)),
      drafter_(iterations > 0 && grid_.solvable
                   ? Drafter(filter, QuickTv(onGrid(witness), simulator_.scanner), iterations)
                   : Drafter(filter, error_)) {
    if (fused) {
        const auto [again, object] = scannedAgain(noisy_, simulator_, filter);
        const Array difference = simulator_.lines(object, Random(1)) - simulator_.lines(object, Random(2));
        simulator_.fusion.emplace(fbp(simulator_.projector(object.shape(0)), difference, {filter}), error_);
    }
    scope_ = scopeOf(witness);
    witness_.emplace(onGrid(witness), witness.lines, std::exchange(noisy_, {}), draftWithin(witness, wholeGrid()));
    const Draft& seen = witness_->draft;
    if (!allFinite(seen.estimate) || !std::isfinite(error_))
        fail<NumericError>("{}: the result is not finite, so nothing is written; check the scale of its values",
                           source.layout().name);
    const double spread = std::max({deviationIn(seen.estimate), 0.1 * error_, 1e-20});
    scale_ = {meanIn(seen.estimate), spread, std::max(deviationIn(seen.rest), 1e-3 * spread)};
}

std::vector<Shape> Restoration::draftShapes() const {
    const Shape whole{grid_.size, grid_.size}, own{scope_.y.size(), scope_.x.size()};
    return own == whole ? std::vector<Shape>{whole} : std::vector<Shape>{whole, own};
}

Findings Restoration::judged(const NetworkPass& network) const {
    const auto& [projector, lines, plain, seen] = witness_.value();
    Findings findings = findingsOf(judge(network, *witness_, simulator_, drafter_, filter_));
    if (const auto resolution = resolutionOf(projector, lines))
        findings += {{"resolution", resolution->period * projector.voxelSize()},
                     {"ring correlation", flattened(resolution->correlation)},
                     {"half-bit threshold", flattened(resolution->threshold)}};
    return findings;
}

Projector Restoration::onGrid(const SlabInput& input) const {
    if (grid_.size == outputSize_)
        return input.projector;
    return {input.projector.geometry(), {input.computed.size(), grid_.size, grid_.size}, input.projector.options()};
}

Box Restoration::boxOn(const SlabInput& input) const {
    const Index margin = grid_.place ? 0 : (grid_.size - outputSize_) / 2;
    return relativeTo(input.box, -margin, -margin);
}

Box Restoration::scopeOf(const SlabInput& input) const {
    // The network reaches 16 voxels, and an interior scan's smooth part 48 more.
    return simulator_.fusion || grid_.place
               ? wholeGrid()
               : widened(boxOn(input), Drafter::reach + 16 + (simulator_.scanner.truncated ? 48 : 0), grid_.size);
}

Draft Restoration::draftWithin(const SlabInput& input, const Box& scope) const {
    Draft own = drafter_(aroundGrid(input), input.lines, scope);
    if (!simulator_.fusion)
        return own;
    const Array now = noisy(input);
    std::map<Index, Array> changes;
    for (const auto& [distance, other] : input.otherTimes)
        changes[distance] = noisy(*other) - now;
    return (*simulator_.fusion)(std::move(own), changes);
}

Draft Restoration::placedDraft(const SlabInput& input) const {
    return simulator_.fusion ? draft(input) : drafter_.placed(aroundGrid(input), input.lines, scopeOf(input));
}

Array Restoration::noisy(const SlabInput& input) const {
    return fbpWithin(aroundGrid(input), input.lines, filter_, scopeOf(input));
}

Array Restoration::cropped(const Array& volume, Range slices, const SlabInput& input) const {
    const Box scope = scopeOf(input);
    return cutOut(volume, slices, relativeTo(boxOn(input), scope.y.begin, scope.x.begin));
}

std::vector<Rounds::Slab> Restoration::takeSample(Workshop& workshop, const Timetable& schedule) const {
    const Range all = workshop.ownSlices();
    const Pool pool = workshop.pool();
    // With their halos. A later run takes the same sample, whatever its budget.
    const Findings rooms = workshop.settleTogether(format("sample-of-{}", pool.parts), [&] {
        const Index within = workshop.slicesWithin(1e18);
        // The parts share the sample out, as far as their slabs still fill the vectors.
        const Index share =
            std::min(std::max<Index>(ceilDiv<Index>(schedule.sampleSlices, pool.parts), 8), schedule.sampleSlices);
        const Index most = within >= all.size() ? share : std::min(within + 2 * restorerHalo, share);
        const bool whole = within >= all.size() && most >= all.size() + (pool.parts > 1 ? 2 * restorerHalo : 0);
        return Findings{{"slices", pool.joined({static_cast<double>(whole ? 0 : most)})}};
    });
    const auto room = static_cast<Index>(rooms.numbers("slices").at(pool.part));
    const Index count = std::clamp<Index>(room / 8, 1, 6);
    const Index thickness = room == 0 ? all.size() : std::clamp<Index>(room / count - 2 * restorerHalo, 1, all.size());
    if (room > 0)
        assume("the denoiser is trained on {} slices from {} {}", count * (thickness + 2 * restorerHalo), count,
               count > 1 ? "heights" : "height");

    std::optional<QuickTv> solver;
    std::vector<Rounds::Slab> slabs;
    for (Index i = 0; i < count; ++i) {
        const Index first = all.begin + (all.size() - thickness) * (2 * i + 1) / (2 * count);
        const SlabInput input = workshop.read({first, first + thickness});
        const Projector projector = onGrid(input);
        if (schedule.firstIterations > 0 && !solver && !simulator_.fusion)
            solver.emplace(projector, simulator_.scanner);
        Draft drafted = draftWithin(input, wholeGrid());
        // In a time series, the other times make the draft the better estimate.
        Array object =
            solver ? Place(projector.device())
                         .fetched(solver->solve(projector, input.lines, schedule.firstIterations, true).volume)
            : simulator_.fusion
                ? draftOf(drafted.estimate + drafted.rest, error_ / std::sqrt(1.0 + fusionReach), true).estimate
                : draftOf(fbpWithin(aroundGrid(input), input.lines, filter_, wholeGrid()), error_, true).estimate;
        slabs.push_back({std::move(drafted), std::move(object)});
    }
    return slabs;
}

} // namespace elsa::detail
