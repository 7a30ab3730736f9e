// A beam that fades steadily, where no air beside the object tells it. No object has such views, so their misfit does.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Misfit.h"
#include "elsa/preprocess/detail/Moves.h"

#include <cmath>

namespace elsa::detail {
namespace {

Findings surveyFading(const Upstream& upstream) {
    const Layout& layout = upstream.layout();
    // Over less than half a turn, some object has such views too.
    if (!upstream.options.scan.cleaning.air || !upstream.findings.numbers("air levels").empty() ||
        coverageOf(layout.angles, pi).arc)
        return {};
    const CoarseViews coarse(upstream.views.read(rowsToCheck(upstream.views, 4)));
    const auto rise =
        coarse.tell() && !coarse.contained() ? coarse.fading(layout.angles, layout.focalLength()) : std::nullopt;
    if (!rise)
        return {};
    assume("{}: the views show that the beam changes by {:.2g}% from the first to the last; that is corrected (--air)",
           layout.name, 100 * std::expm1(-*rise));
    return {{"removed fading", *rise}};
}

StagePointer makeUnfading(const Upstream& upstream) {
    const auto rise = numberIn(upstream.findings, "removed fading");
    const Index views = upstream.layout().shape[0];
    std::vector<double> levels;
    for (Index view = 0; view < views && rise; ++view)
        levels.push_back(*rise * static_cast<double>(view) / static_cast<double>(views - 1));
    return rise ? levelled(levels) : nullptr;
}

} // namespace

Correction fadingCorrection() {
    return {.name = "fading", .survey = surveyFading, .make = makeUnfading, .circular = true, .ofViews = true};
}

} // namespace elsa::detail
