// The model of the scanner, for a method that asks for one. With few photons it takes the bias of the logarithm out.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Fringes.h"
#include "elsa/preprocess/detail/Scanner.h"
#include "elsa/preprocess/detail/Statistics.h"

#include <ranges>

namespace elsa::detail {
namespace {

/// Of the rows that show at least half as much of the object as any, the one nearest to the middle.
Index busyRow(const DataContainer<float>& lines) {
    const Index rows = lines.shape(1);
    std::vector<double> shown(rows);
    for (Index row = 0; row < rows; ++row) {
        // The mean over the views has hardly any noise.
        std::vector<double> profile(lines.shape(2));
        for (Index view = 0; view < lines.shape(0); ++view)
            std::transform(profile.begin(), profile.end(), &lines(view, row, 0), profile.begin(), std::plus());
        shown[row] = varianceOf(profile);
    }
    const auto distance = [&, least = std::ranges::max(shown) / 2](Index row) {
        return shown[row] >= least ? std::abs(row - rows / 2) : rows;
    };
    return std::ranges::min(std::views::iota(Index{0}, rows), {}, distance);
}

/// Above the dark, in the middle row of the first flat.
std::optional<double> countsOfBeam(const Views& raw) {
    const Layout& layout = raw.layout();
    const auto level = [row = layout.shape[1] / 2](const Frames& frames) {
        DataContainer<float> values = frames.read({0, 1}, {row, row + 1});
        std::ranges::replace_if(values, [](float value) { return !std::isfinite(value); }, 0);
        return double{medianOf(values)};
    };
    if (layout.flats.count() == 0)
        return {};
    return level(layout.flats) - (layout.darks.count() > 0 ? level(layout.darks) : 0);
}

Findings surveyDetector(const Upstream& upstream) {
    if (!upstream.options.modelsScanner)
        return {};
    const Views& views = upstream.views;
    const Layout& layout = views.layout();
    const auto given = upstream.options.scan.detectorBlur;
    const auto bin = static_cast<double>(upstream.options.geometry.bin);
    const Region sample = views.sample();
    const DataContainer<float> lines = views.read(sample);
    // Each turn of a helix sees other heights, so its views stay in their order.
    Scanner scanner =
        estimateScanner(lines, layout.trajectory.empty() ? layout.angles : halfTurn(layout.shape[0]), layout.shape[1],
                        parseInputKind(upstream.findings.text("input")) != InputKind::Attenuation);
    // Phase retrieval smooths the noise, but only takes the fringes from the signal.
    if (given || upstream.options.scan.cleaning.paganin) {
        scanner.blur = given.value_or(0) / bin;
    } else if (scanner.blur > 0 && showsFringes(lines)) {
        scanner.blur = 0;
        assume("{}: its edges have fringes, which undoing the detector's blur would strengthen, so that is left "
               "(--detector-blur, --paganin)",
               layout.name);
    } else if (scanner.blur > 0) {
        assume("{}: the noise shows that the detector blurs over {:.2f} pixels (--detector-blur)", layout.name,
               scanner.blur * bin);
    }
    if (scanner.repeats > 1.1)
        assume("{}: each frame is stored {:.2g} times on average, and the copies do not count as measured", layout.name,
               scanner.repeats);
    debug("scanner: {:.4g} photons, read noise {:.3g}, blur {:.2f}, rings {:.3g}, contrast {:.3g}{}", scanner.photons,
          scanner.readNoise, scanner.noiseBlur, scanner.rings, scanner.contrast,
          scanner.truncated ? ", truncated" : "");
    Findings found{{"busy row", sample.rows.begin + sample.step * busyRow(lines)}};
    if (const auto beam = countsOfBeam(views.before("flat field")); beam && scanner.photons < Scanner().photons)
        found.set("scanner's gain",
                  *beam * bin * std::min<double>(bin, views.before("binning").shape()[1]) / scanner.photons);
    if (scanner.blur > 0)
        found.set("removed blur", scanner.blur * bin);
    return found += findingsOf(scanner);
}

double detectorBytes(const Upstream& upstream) {
    const Views& views = upstream.views;
    return upstream.options.modelsScanner
               ? views.bytes(views.allViews({0, 1})).peak +
                     4.0 * (views.shape()[0] + 32) * views.sample().rowCount() * views.shape()[2]
               : 0;
}

void addDetectorSettings(Settings& settings) {
    settings.add("detector-blur", "PIXELS|auto", Setting::Kind::NumberOrAuto, ELSA_FIELD(scan().detectorBlur),
                 parseOrAuto, "The deviation of the blur that denoising undoes [auto]");
}

class Unbiasing : public Stage {
public:
    explicit Unbiasing(const Scanner& scanner) : scanner_(scanner) {}

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& /*out*/) const override {
        return [this](Block block, Tally&) {
            scanner_.unbias(block.values, block.place);
            return block;
        };
    }

private:
    Scanner scanner_;
};

StagePointer makeDetector(const Upstream& upstream) {
    requireWithin("--detector-blur, in pixels,", upstream.options.scan.detectorBlur.value_or(0), 0, 20);
    const auto scanner = scannerIn(upstream.findings);
    return scanner && scanner->isStarved() ? std::make_shared<Unbiasing>(*scanner) : nullptr;
}

} // namespace

Correction detectorCorrection() {
    return {.name = "detector",
            .settings = addDetectorSettings,
            .survey = surveyDetector,
            .surveyBytes = detectorBytes,
            .make = makeDetector};
}

} // namespace elsa::detail
