#include "elsa/pipeline/detail/ReportPage.h"

#include "elsa/core/Version.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/io/detail/Png.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

constexpr const char* style = R"(
body { font: 16px/1.45 system-ui, sans-serif; color: #1c2127; background: #fff; max-width: 76rem; margin: 0 auto; padding: 1rem 1.5rem 3rem }
h1 { font-size: 1.5rem; margin-bottom: .2rem } h2 { font-size: 1.15rem; margin: 2rem 0 .4rem }
h1, li, td { overflow-wrap: anywhere } p { margin: .4rem 0; max-width: 52rem }
.verdict { font-size: 1.15rem } .quiet, figcaption, th { color: #56606b }
.warnings { background: #fff4dc; border-left: 4px solid #d98a00; padding: .6rem 1rem .6rem 2rem }
.row { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)); gap: 1rem; align-items: start }
.stack { display: grid; gap: 1rem } figure { margin: 0 } figcaption { font-size: .875rem }
img { display: block; width: 100%; image-rendering: pixelated }
.pair { position: relative } .pair img + img { position: absolute; inset: 0; clip-path: inset(0 0 0 var(--split, 50%)) }
.pair::after { content: ""; position: absolute; top: 0; bottom: 0; left: var(--split, 50%); border-left: 1px solid #f5a300 }
label { display: flex; gap: .8rem; align-items: center; margin: .6rem 0; padding: .3rem 0; position: sticky; top: 0; z-index: 1; background: #fff }
input { flex: 1 } svg { width: 100%; max-width: 36rem; font-size: 12px }
table { border-collapse: collapse } th { text-align: left; font-weight: normal; padding-right: 1.5rem; white-space: nowrap; vertical-align: top }
)";

// The page allows only this script, by its SHA-256 in `policy`, and loads nothing.
constexpr const char* script =
    R"(document.querySelector("input").oninput = e => document.body.style.setProperty("--split", e.target.value + "%"))";
constexpr const char* policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
                               "script-src 'sha256-Dd4cMrUF9CtqgBJPoqAKHhjuPJq7xj30bIEvxe4vAUc='";

std::string escaped(const std::string& text) {
    std::string result;
    for (const char c : printable(text))
        result += std::string_view("&<>\"'").find(c) != std::string::npos ? format("&#{};", int{c}) : std::string(1, c);
    return result;
}

std::string base64(const std::string& bytes) {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    for (std::size_t at = 0; at < bytes.size(); at += 3) {
        const std::size_t count = std::min<std::size_t>(bytes.size() - at, 3);
        std::uint32_t bits = 0;
        for (std::size_t i = 0; i < 3; ++i)
            bits = bits << 8 | (i < count ? bytes[at + i] & 255 : 0);
        for (std::size_t i = 0; i < 4; ++i)
            text += i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=';
    }
    return text;
}

/// A large one shows every n-th voxel, since their means would hide the noise.
std::string image(const Array& cut, const GreyScale& scale, const char* description) {
    const Index step = ceilDiv(std::max(cut.shape(0), cut.shape(1)), 1280);
    std::vector<std::uint8_t> pixels;
    for (Index y = 0; y < cut.shape(0); y += step)
        for (Index x = 0; x < cut.shape(1); x += step)
            pixels.push_back(scale(cut[y * cut.shape(1) + x]));
    return format(R"(<img alt="{}" src="data:image/png;base64,{}">)", description,
                  base64(encodePng(pixels, ceilDiv(cut.shape(1), step))));
}

Array joined(const Sections& sections) {
    std::vector<float> values;
    for (const Array& cut : sections)
        values.insert(values.end(), cut.begin(), cut.end());
    return {{std::ssize(values)}, values};
}

std::string figures(const PageContent& content, const std::function<std::string(std::size_t)>& picture) {
    const Shape& shape = content.report.shape;
    const Index first = content.request.scan.sliceRange.value_or(Range{}).begin;
    const std::array captions{format("Slice {}", first + shape[0] / 2), format("Row {} of all slices", shape[1] / 2),
                              format("Column {} of all slices", shape[2] / 2)};
    const auto figure = [&](std::size_t i) {
        return format("<figure>{}<figcaption>{}</figcaption></figure>", picture(i), captions[i]);
    };
    if (shape[0] == 1)
        return format(R"(<div class="row">{}</div>)", figure(0));
    // Flat cuts share a column.
    const bool flat = 2 * shape[0] <= shape[1];
    return format(R"(<div class="row">{}{}{}{}{}</div>)", figure(0), flat ? R"(<div class="stack">)" : "", figure(1),
                  figure(2), flat ? "</div>" : "");
}

std::string pictures(const PageContent& content) {
    const GreyScale scale(joined(content.after));
    const std::string greys = format(R"(<p class="quiet">Black is {:.3g} and white {:.3g}, in {}.</p>)", scale.black,
                                     scale.white, content.report.units);
    if (content.before[0].empty())
        return "<h2>The volume</h2>" +
               figures(content, [&](std::size_t i) { return image(content.after[i], scale, "The volume"); }) + greys;

    Sections removed;
    std::ranges::transform(content.before, content.after, removed.begin(), std::minus());
    GreyScale around(joined(removed));
    around.white = std::max(-around.black, around.white);
    around.black = -around.white;
    return R"(<h2>Before and after</h2><label>Before<input type="range" min="0" max="100" step="0.1" value="50" )"
           R"(autocomplete="off" aria-label="Where before meets after">After</label>)" +
           figures(content,
                   [&](std::size_t i) {
                       return format(R"(<div class="pair">{}{}</div>)", image(content.before[i], scale, "Before"),
                                     image(content.after[i], scale, "After"));
                   }) +
           greys +
           "<h2>What was removed</h2><p>This should look like noise and fine streaks. If you can make out the object's "
           "edges or "
           "details here, the denoiser has taken some of them away.</p>" +
           figures(content, [&](std::size_t i) { return image(removed[i], around, "Before minus after"); }) +
           format(R"(<p class="quiet">Grey is 0, and white {:.3g}.</p>)", around.white);
}

struct Curve {
    const Points& points;
    const char* name;
    const char* colour;
};

std::string plot(const std::vector<Curve>& curves, const char* across, std::optional<double> mark) {
    std::array<std::vector<double>, 2> all{mark ? std::vector{*mark} : std::vector<double>()};
    for (const Curve& curve : curves)
        for (const auto& [x, y] : curve.points) {
            all[0].push_back(x);
            all[1].push_back(y);
        }
    const auto [left, right] = std::ranges::minmax(all[0]);
    const auto [low, high] = std::ranges::minmax(all[1]);
    const auto xOf = [&](double x) { return 70 + 460 * (right > left ? (x - left) / (right - left) : 0.5); };
    const auto yOf = [&](double y) { return 220 - 190 * (high > low ? (y - low) / (high - low) : 0.5); };

    std::string svg = format(R"(<svg viewBox="0 0 560 262" role="img" aria-label="{} by {}">)", curves[0].name, across);
    for (const double part : {0.0, 0.25, 0.5, 0.75, 1.0}) {
        const double x = std::lerp(left, right, part);
        const double y = std::lerp(low, high, part);
        svg += format(
            R"(<path d="M70 {0:.1f}H530" stroke="#e3e6ea"/><text x="62" y="{0:.1f}" dy="4" text-anchor="end">{1:.3g}</text>)"
            R"(<text x="{2:.1f}" y="238" text-anchor="middle">{3:.0f}</text>)",
            yOf(y), y, xOf(x), x);
    }
    if (mark)
        svg += format(R"(<path d="M{:.1f} 24V224" stroke="#d98a00" stroke-dasharray="4 3"/>)", xOf(*mark));
    for (int place = 70; const Curve& curve : curves) {
        std::string points;
        for (const auto& [x, y] : curve.points)
            points += format("{:.1f},{:.1f} ", xOf(x), yOf(y));
        svg += format(
            R"(<polyline points="{0}" fill="none" stroke="{1}" stroke-width="1.8"/><text x="{2}" y="14" fill="{1}">{3}</text>)",
            points, curve.colour, std::exchange(place, place + 130), curve.points.empty() ? "" : curve.name);
    }
    return svg + format(R"(<text x="300" y="257" text-anchor="middle">{}</text></svg>)", across);
}

std::string curves(const PageContent& content) {
    std::string text = format("<section><h2>The rotation axis</h2><p>It is at column {:.2f}", content.report.center);
    text += content.report.tilt != 0 ? format(", and tilted by {:.3f}°. ", content.report.tilt * 180 / pi) : ". ";
    if (content.centerCurve.empty())
        text += "The scan has no opposite views, so there is no curve to check that by.</p>";
    else
        text += "Opposite views are mirror images about it, so the dashed line should meet one clear minimum.</p>" +
                plot({{content.centerCurve, "Mismatch of opposite views", "#1f62b5"}}, "detector column",
                     content.report.center);
    text += "</section>";
    if (const TrainingCurve& losses = content.training; !losses.training.empty())
        text += "<section><h2>Training</h2><p>The loss levels off at the noise of its targets, not at 0. If it rises "
                "on the regions "
                "held out of training, the network has begun to learn that noise.</p>" +
                plot({{losses.training, "Training loss", "#7d8894"}, {losses.heldOut, "Held-out loss", "#1f62b5"}},
                     "step", {}) +
                "</section>";
    return R"(<div class="row">)" + text + "</div>";
}

std::string list(const char* heading, const char* kind, const std::vector<std::string>& entries) {
    std::string text;
    for (const std::string& entry : entries)
        text += "<li>" + escaped(entry) + "</li>";
    return entries.empty() ? "" : format(R"(<h2>{}</h2><ul class="{}">{}</ul>)", heading, kind, text);
}

std::string facts(const PageContent& content) {
    const auto row = [](const std::string& name, const std::string& value) {
        return format("<tr><th>{}</th><td>{}</td></tr>", name, escaped(value));
    };
    const Scan& scan = content.scan;
    const Report& report = content.report;
    std::string text = R"(<div class="row"><section><h2>The job</h2><table>)";
    text += row("Scan", format("{} views of {} × {}, {} flats, {} darks", scan.shape()[0], scan.shape()[1],
                               scan.shape()[2], scan.flats().count(), scan.darks().count()));
    text +=
        row("Angles", format("{:.6g}° to {:.6g}°", scan.angles().front() * 180 / pi, scan.angles().back() * 180 / pi));
    text += row("Volume", format("{} in {}", toString(report.shape), content.request.output.path.string()));
    text += row("Values", format("attenuation in {}, from {}", report.units, toString(report.input)));
    text += row("Voxel", format("{:g} {}", report.voxelSize, report.units.substr(2)));
    text += report.steps > 0 ? row("Training", format("{} steps", report.steps)) : "";
    text += row("Run", format("{} on {}, elsa {}", formatDuration(report.seconds), report.device, version()));
    text += "</table></section><section><h2>Options, as resolved</h2><table>";
    for (const auto& [name, texts] : argumentsOf(content.request))
        for (const std::string& value : texts)
            text += value != "false" ? row("--" + name, value) : "";
    return text + "</table></section></div>";
}

} // namespace

std::string reportPage(const PageContent& content) {
    const Report& report = content.report;
    const std::string name = escaped(content.scan.name());
    std::string page = format(R"(<!doctype html><html lang="en"><head><meta charset="utf-8">)"
                              R"(<meta http-equiv="Content-Security-Policy" content="{}">)"
                              R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
                              "<title>{} – elsa</title><style>{}</style></head><body><h1>{}</h1>",
                              policy, name, style, name);
    if (report.estimatedGain)
        page += format(
            R"(<p class="verdict">Denoising gains an estimated <b>{:.1f} dB</b> over filtered back-projection.</p>)"
            R"(<p class="quiet">That leaves {:.0f}% of its error. It is estimated from the scan alone, against a scan without )"
            "noise, so rings, a wrong axis and other faults that all views share do not count.</p>",
            *report.estimatedGain, 100 * std::pow(10, -*report.estimatedGain / 20));
    page += list("Warnings", "warnings", report.warnings) + pictures(content) + curves(content) +
            list("Assumptions", "assumptions", report.assumptions) + facts(content);
    return page + (content.before[0].empty() ? "" : format("<script>{}</script>", script)) + "</body></html>\n";
}

} // namespace elsa::detail
