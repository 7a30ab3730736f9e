// Where the rotation axis lies. It changes only the layout. Its flags and findings count unbinned pixels.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/AxisSearch.h"
#include "elsa/preprocess/detail/Corrections.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

class Axis : public Stage {
public:
    Axis(double center, double tilt, bool reversed) : center_(center), tilt_(tilt), reversed_(reversed) {}

    Layout layout(Layout in) const override {
        in.center = center_;
        in.tilt = tilt_;
        if (reversed_)
            std::ranges::transform(in.angles, in.angles.begin(), std::negate());
        return in;
    }

private:
    double center_, tilt_;
    bool reversed_;
};

/// In degrees.
double chooseTilt(const AxisEstimate& axis, const std::string& name) {
    const double doubt = axis.tiltUncertainty * 180 / pi;
    const double degrees = doubt < 1 ? std::round(axis.tilt * 180 / pi * 1000) / 1000 : 0;
    if (!(doubt < 1))
        warn("{}: the axis's tilt was not found, so it is taken as 0; that needs a dozen rows and half a turn, or a "
             "full turn of a cone beam; give it with --tilt",
             name);
    else if (doubt > 0.05)
        warn("{}: the tilt of {:.3f} degrees is uncertain by about {:.2f}; give it with --tilt", name, degrees, doubt);
    else
        assume("the axis is tilted by {:.3f} degrees", degrees);
    return degrees;
}

double chooseCenter(const AxisEstimate& axis, const Layout& layout, Index bin) {
    // Over a limited angle, a wrong axis mostly shifts the picture, so the data hardly tell it from the middle.
    const double middle = (layout.shape[2] - 1) / 2.0;
    const bool unknown =
        std::isinf(axis.centerUncertainty) || (axis.curve.empty() && axis.centerUncertainty > 0.5 &&
                                               std::abs(axis.center - middle) < 3 * axis.centerUncertainty);
    const double center = std::round(unbinned(unknown ? middle : axis.center, bin) * 100) / 100;
    if (unknown)
        warn("{}: the rotation axis was not found, so the detector's middle is used; give it with --center",
             layout.name);
    else if (axis.centerUncertainty > 0.5)
        warn("{}: the rotation axis at column {:.2f} is uncertain by about {:.1f}; if edges look doubled, give it with "
             "--center",
             layout.name, center, axis.centerUncertainty * bin);
    else
        assume("rotation axis at column {:.2f}", center);
    return center;
}

/// For views that stand out of their noise.
void requireAxis(const AxisEstimate& axis, const Layout& layout) {
    const auto middle =
        std::ranges::lower_bound(axis.curve, (layout.shape[2] - 1) / 2.0, {}, &Points::value_type::first);
    if (std::isinf(axis.centerUncertainty) && middle != axis.curve.end() && middle->second > 0.8 &&
        !coverageOf(layout.angles, pi).arc)
        fail("{}: the rotation axis was not found, and does not lie in the detector's middle; give its column with "
             "--center",
             layout.name);
}

bool searches(const ChainOptions& options) {
    return !options.geometry.center || !options.geometry.tilt || options.evidence;
}

Findings surveyAxis(const Upstream& upstream) {
    GeometryOptions given = upstream.options.geometry;
    if (given.tilt == 0 && !given.keepsTilt && showsTilt(upstream.views))
        given.tilt.reset();
    else if (!searches(upstream.options))
        return {};
    const Layout& layout = upstream.layout();
    const AxisQuery query{
        given.center ? std::optional(binned(*given.center, given.bin)) : std::nullopt, given.tilt, layout.centerRow,
        layout.sourceDetector ? std::optional(*layout.sourceDetector / *given.pixelSize / given.bin) : std::nullopt};
    AxisEstimate axis = findAxis(upstream.views, query);
    // In a half-acquisition, only the rays that are measured twice tell the direction.
    const bool reversed = axis.reversed && !upstream.options.scan.force;
    if (reversed) {
        warn("{}: opposite rays prove that the stage turns the other way (--reverse-angles); that is corrected",
             layout.name);
        axis = findAxis(upstream.views.then("axis", std::make_shared<Axis>(0, 0, true)), query);
    }

    Points curve;
    for (const auto& [column, mismatch] : axis.curve)
        curve.emplace_back(unbinned(column, given.bin), mismatch);
    Findings found{{"mirror curve", flattened(curve)}};
    if (reversed)
        found.set("reversed", true);
    if (!given.tilt)
        found.set("tilt", chooseTilt(axis, layout.name));
    if (!given.center && !upstream.options.scan.force && upstream.findings.contains("misfit"))
        requireAxis(axis, layout);
    if (!given.center)
        found.set("center", chooseCenter(axis, layout, given.bin));
    return found;
}

double searchBytes(const Upstream& upstream) {
    if (!searches(upstream.options))
        return 0;
    const Views& views = upstream.views;
    const Shape& shape = views.shape();
    const double sample = 4.0 * (shape[0] + 32) * views.sample().rowCount() * shape[2];
    // A fan is rebinned twice, and the tilt is fitted to whole frames.
    const double frames = upstream.options.geometry.tilt == 0
                              ? 0
                              : 1.25 * views.beforeMixingViews().bytes({{0, 1}, {0, shape[1]}}).peak +
                                    4.0 * std::min<Index>(96 * shape[1] * shape[2], 1 << 23);
    return std::max((upstream.layout().sourceOrigin ? 3.5 : 2) * sample + views.bytes(views.allViews({0, 1})).peak,
                    frames);
}

void addAxisSettings(Settings& settings) {
    settings.under("Geometry");
    settings.add("center", "X|auto", Setting::Kind::NumberOrAuto, ELSA_FIELD(geometry().center), parseOrAuto,
                 "The column of the axis, from 0 [auto]");
    settings.number("center-row", "Y", ELSA_FIELD(geometry().centerRow),
                    "Its row, which is level with a cone's source [the middle]");
    settings.add(
        "tilt", "DEG|auto", Setting::Kind::NumberOrAuto,
        "Of the axis, towards higher columns at higher rows [0, unless it clearly shows]",
        [](Request& request, const std::string& text) {
            const auto degrees = parseOrAuto(text);
            request.geometry().keepsTilt = true;
            request.geometry().tilt = degrees ? std::optional(*degrees * pi / 180) : std::nullopt;
        },
        [](const Request& request) {
            const auto tilt = request.geometry().tilt;
            return Texts{tilt ? format("{:.12g}", *tilt * 180 / pi) : "auto"};
        });
}

StagePointer makeAxis(const Upstream& upstream) {
    const GeometryOptions& given = upstream.options.geometry;
    const auto center = given.center ? given.center : numberIn(upstream.findings, "center");
    return std::make_shared<Axis>(center ? binned(*center, given.bin) : (upstream.views.shape()[2] - 1) / 2.0,
                                  upstream.findings.contains("tilt") ? upstream.findings.number("tilt") * pi / 180
                                                                     : given.tilt.value_or(0),
                                  upstream.findings.contains("reversed"));
}

} // namespace

Correction axisCorrection() {
    return {.name = "axis",
            .settings = addAxisSettings,
            .survey = surveyAxis,
            .surveyBytes = searchBytes,
            .make = makeAxis};
}

} // namespace elsa::detail
