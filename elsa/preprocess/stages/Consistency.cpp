// Whether the views agree with each other under their angles. Where they do not, the usual mistakes are tried: one that
// the views prove is mended, and otherwise the scan is refused.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/AxisSearch.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Misfit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

std::vector<double> scaledAngles(std::vector<double> angles, double factor) {
    // A wrong arc keeps its first angle.
    const double first = factor == 2 || factor == 0.5 ? angles[0] : 0;
    for (double& angle : angles)
        angle = first + factor * (angle - first);
    return angles;
}

class OtherAngles : public Stage {
public:
    explicit OtherAngles(double factor) : factor_(factor) {}

    Layout layout(Layout in) const override {
        in.angles = scaledAngles(std::move(in.angles), factor_);
        return in;
    }

private:
    double factor_;
};

struct Mistake {
    double factor;
    const char* what;
};

/// Those that could have given these angles.
std::vector<Mistake> mistakesFor(const Layout& layout) {
    const auto [lowest, highest] = std::ranges::minmax(layout.angles);
    const double span = highest - lowest;
    std::vector<Mistake> mistakes;
    if (layout.sourceOrigin)
        mistakes.push_back({-1, "the stage turns the other way (--reverse-angles)"});
    if (span > 80 && span < 730)
        mistakes.push_back({pi / 180, "the angles are in degrees, not radians (--angle-unit)"});
    if (span * 180 / pi > 1.4 && span * 180 / pi < 6.5)
        mistakes.push_back({180 / pi, "the angles are in radians, not degrees (--angle-unit)"});
    if (std::abs(span / pi - 1) < 0.04)
        mistakes.push_back({2, "the scan covers a full turn, not half of one (--angles)"});
    if (std::abs(span / pi - 2) < 0.08)
        mistakes.push_back({0.5, "the scan covers half a turn, not a full one (--angles)"});
    return mistakes;
}

/// Whether air lies above and below the object in the first view.
bool hasAirAbove(const Views& all) {
    const Views views = all.before("air");
    const auto levelOf = [&](Index row) {
        const Array line = views.read({{0, 1}, {row, row + 1}});
        return std::abs(std::reduce(line.begin(), line.end()));
    };
    const Index height = views.shape()[1];
    return height >= 16 && std::max(levelOf(0), levelOf(height - 1)) < 0.1 * levelOf(height / 2);
}

/// The flag with which the frames fit, if they are stored another way.
const char* otherLayoutOf(const Views& all) {
    const Views views = all.before("air");
    const auto [count, height, width] = std::tuple{views.shape()[0], views.shape()[1], views.shape()[2]};
    const std::vector<double>& angles = views.layout().angles;
    const auto fits = [&](const Array& lines, const std::vector<double>& own) {
        const CoarseViews coarse(lines);
        return coarse.tell() && coarse.contained() && coarse.misfit(own, {}) < 0.01;
    };

    std::vector<Index> some;
    std::vector<double> own;
    for (Index i = 0, kept = std::min<Index>(count, 96); i < kept; ++i)
        own.push_back(angles[some.emplace_back(i * count / kept)]);
    Array columns({std::ssize(some), 4, height});
    Array sinograms({height, 4, width});
    views.forEachFrame(some, [&, i = Index{0}](Index /*view*/, const Array& frame) mutable {
        for (Index y = 0; y < height; ++y)
            for (Index part = 0; part < 4; ++part) {
                columns(i, part, y) = frame(y, (2 * part + 1) * width / 8);
                if (i == (2 * part + 1) * std::ssize(some) / 8)
                    std::ranges::copy(frame.slice(y), &sinograms(y, part, 0));
            }
        ++i;
    });
    if (fits(columns, own))
        return "the rotation axis lies along the rows; add --axis horizontal";
    own.clear();
    for (Index y = 0; y < height; ++y)
        own.push_back(std::lerp(angles.front(), angles.back(), y / std::max(height - 1.0, 1.0)));
    return fits(sinograms, own) ? "each image is a sinogram; add --order sinograms" : nullptr;
}

Findings surveyConsistency(const Upstream& upstream) {
    const Layout& layout = upstream.layout();
    const CoarseViews coarse(upstream.views.read(rowsToCheck(upstream.views, 4)));
    if (!coarse.tell())
        return {};
    const auto distance = layout.focalLength();
    const double misfit = coarse.misfit(layout.angles, distance);
    debug("{:.2g}% of the views' changes fit no object", 100 * misfit);
    if (upstream.options.scan.force)
        return {{"misfit", misfit}};
    for (const auto& [factor, what] : mistakesFor(layout)) {
        // Views over a few degrees fit nearly anything.
        const bool narrow = factor > 2;
        // And half a turn leaves more room than a full one for noise, and for matter beyond the field.
        if ((misfit < 0.01 && !narrow) || (factor == 0.5 && !(coarse.contained() && coarse.isGross(misfit))))
            continue;
        const double other = coarse.misfit(scaledAngles(layout.angles, factor), distance);
        debug("{:.2g}% if {}", 100 * other, what);
        if (other < (narrow ? 0.02 : std::min(0.15 * misfit, 0.1))) {
            warn("{}: the views prove that {}; that is corrected", layout.name, what);
            return {{"misfit", other}, {"angle factor", factor}};
        }
    }
    const char* cause = misfit > 0.03 || hasAirAbove(upstream.views) ? otherLayoutOf(upstream.views) : nullptr;
    if (cause != nullptr)
        fail("{}: its views show that {}, or write the volume anyway with --force", layout.name, cause);
    // Matter beyond the field changes the views in ways that nothing within it explains, and so does a tilt.
    if (coarse.isGross(misfit) && coarse.contained() && upstream.options.geometry.tilt == 0 &&
        !showsTilt(upstream.views))
        fail("{}: its views contradict each other, and {:.0f}% of their changes fit no object; check --angles and the "
             "order of the files, or write the volume anyway with --force",
             layout.name, 100 * std::min(misfit, 1.0));
    return {{"misfit", misfit}};
}

double consistencyBytes(const Upstream& upstream) {
    const Views& views = upstream.views;
    return views.bytes(views.allViews({0, 1})).peak + 16.0 * views.shape()[0] * views.shape()[2];
}

void addConsistencySettings(Settings& settings) {
    settings.under("Scan");
    settings.flag("force", ELSA_FIELD(scan().force), "Take the geometry as given, although the views contradict it");
}

StagePointer makeOtherAngles(const Upstream& upstream) {
    const auto factor = numberIn(upstream.findings, "angle factor");
    return factor ? std::make_shared<OtherAngles>(*factor) : nullptr;
}

} // namespace

Correction consistencyCorrection() {
    return {.name = "consistency",
            .settings = addConsistencySettings,
            .survey = surveyConsistency,
            .surveyBytes = consistencyBytes,
            .make = makeOtherAngles};
}

} // namespace elsa::detail
