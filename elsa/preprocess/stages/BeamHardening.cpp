// Makes the line integrals of a beam with many energies linear in the path, with no spectrum given.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/CenterEvidence.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Hardening.h"
#include "elsa/preprocess/detail/LayoutGeometry.h"
#include "elsa/preprocess/detail/Metal.h"
#include "elsa/preprocess/detail/Misfit.h"
#include "elsa/preprocess/detail/Moves.h"
#include "elsa/projectors/detail/Slabs.h"

#include <ranges>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

class Linearising : public Stage {
public:
    explicit Linearising(Polynomial polynomial) : polynomial_(std::move(polynomial)) {}

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& /*out*/) const override {
        return [this](Block block, Tally&) {
            applyPolynomial(polynomial_, block.values, block.place);
            return block;
        };
    }

private:
    Polynomial polynomial_;
};

/// Reconstructs the slices that a region's rays cross, to find the metal on their way.
class MetalStreaks : public Stage {
public:
    MetalStreaks(Layout in, MetalModel model)
        : in_(std::move(in)), geometry_(geometryOf(in_)), model_(std::move(model)) {}

    Region needs(const Region& out) const override { return {{0, in_.shape[0]}, slabFor(out).rows}; }
    double bytes(const Region& out) const override {
        const Projector projector = slabFor(out).projector;
        return 4.0 * (3 * projector.domain().size() + 2 * projector.range().size());
    }
    Kernel kernel(const Region& out) const override {
        return [this, projector = slabFor(out).projector](Block block, Tally&) {
            model_.correct(block.values, model_.paths(projector, block.values));
            return block;
        };
    }

private:
    Slab slabFor(const Region& out) const {
        const auto columns = static_cast<double>(in_.shape[2]);
        Range slices = out.rows;
        if (std::holds_alternative<ConeBeam>(geometry_)) {
            const double furthest =
                std::max(std::abs(slices.begin - in_.centerRow), std::abs(slices.end - in_.centerRow));
            const auto more =
                static_cast<Index>(columns * (furthest / 2 / *in_.focalLength() + std::abs(in_.tilt))) + 2;
            slices = {slices.begin - more, slices.end + more};
        }
        return slabOf(geometry_, {in_.shape[1], in_.shape[2], in_.shape[2]}, slices, {.device = "cpu"});
    }

    Layout in_;
    Geometry geometry_;
    MetalModel model_;
};

/// That of the flag, or else the scanner's; empty if it is to be found.
Polynomial statedPolynomial(const Upstream& upstream) {
    const ScanOptions& options = upstream.options.scan;
    if (options.hardeningCoefficients.empty())
        return options.beamHardening ? Polynomial() : upstream.layout().stated->hardening;
    if (options.hardeningCoefficients.size() > 2)
        fail("--beam-hardening takes C2 or C2,C3, got {} numbers", options.hardeningCoefficients.size());
    Polynomial given{0, 1};
    for (const double coefficient : options.hardeningCoefficients)
        given.push_back(requireWithin("--beam-hardening", coefficient, -1e6, 1e6));
    return given;
}

bool looksForHardening(const Upstream& upstream) {
    return upstream.options.scan.beamHardening != false && statedPolynomial(upstream).empty();
}

/// The rows around the one of a sample that holds the densest matter, as (view, row, column).
Array densestRows(const Views& views) {
    const Region sample =
        rowsToCheck(views.then("", relabelled([](Layout& layout) { layout.sourceOrigin.reset(); })), 16);
    const Views plain = views.beforeMixingViews();
    std::vector<float> highest(sample.rowCount());
    for (const Index view : evenViews(views.layout().angles, 6)) {
        const Array frame =
            binnedColumns(plain.read({{view, view + 1}, sample.rows, sample.step}), (views.shape()[2] + 127) / 128);
        for (Index row = 0; row < frame.shape(1); ++row)
            highest[row] += std::ranges::max(frame.slice(0).slice(row));
    }
    // Of those that are about as dense, the nearest to the source's plane.
    const auto rowOf = [&](Index i) { return sample.rows.begin + sample.step * i; };
    const Index row = rowOf(std::ranges::min(std::views::iota(Index{0}, sample.rowCount()), {}, [&](Index i) {
        return highest[i] >= 0.85 * std::ranges::max(highest) ? std::abs(rowOf(i) - views.layout().centerRow)
                                                              : INFINITY;
    }));
    return views.read(views.allViews({row, std::min(row + 2, views.shape()[1])}));
}

Findings hardeningFound(const Layout& layout, const Polynomial& cubic, const Array& rows, const char* reason) {
    const double highest = std::ranges::max(binnedColumns(rows, (rows.shape(2) + 31) / 32));
    const double size = highest * (cubic[2] + highest * cubic[3]);
    // A coarse segmentation alone errs by up to so much, which cups by under 2%.
    if (size < 0.05) {
        assume("{}: shows no beam hardening", layout.name);
        return {};
    }
    assume("{}: {}, so the longest paths are raised by {:.0f}% (--beam-hardening {:.4g},{:.4g})", layout.name, reason,
           100 * size, cubic[2], cubic[3]);
    return {{"hardening", cubic},
            {"removed beam_hardening", size},
            {"removed hardening_c2", cubic[2]},
            {"removed hardening_c3", cubic[3]}};
}

Findings surveyHardening(const Upstream& upstream) {
    const Layout& layout = upstream.layout();
    if (!looksForHardening(upstream)) {
        if (upstream.options.scan.hardeningCoefficients.empty() && !statedPolynomial(upstream).empty())
            assume("{}: the scanner's own correction of beam hardening is applied (--beam-hardening off)", layout.name);
        return {};
    }
    const bool wanted = upstream.options.scan.beamHardening.has_value();
    const auto giveUp = [&](const char* cause) {
        if (wanted)
            fail("{}: --beam-hardening on {}; give the coefficients instead", layout.name, cause);
        return Findings();
    };
    if (!layout.trajectory.empty() || std::min(layout.shape[0], layout.shape[2]) < 32)
        return giveUp("needs a circular scan of at least 32 views and columns");
    const Views views = upstream.views.then("upright", layout.shape[1] > 1 ? turnedUpright(layout) : nullptr);
    const Array rows = views.read(rowsToCheck(views, 4));
    if (!CoarseViews(rows).contained())
        return giveUp("needs air on both sides of the object");

    const Sinograms own{rows, layout.angles};
    const Sinograms parallel = layout.sourceOrigin ? rebinned(own, layout.center, *layout.focalLength(), true) : own;
    const MassBalance balance(parallel);
    const std::optional<Polynomial> proof = balance.proof(0.15);
    const bool whole = !coverageOf(layout.angles, pi).arc;
    // Metal may lie at other heights than those rows.
    if (const auto metal = whole && (wanted || layout.sourceOrigin || balance.proof(0.5))
                               ? MetalModel::fit({views.layout(), densestRows(views), 384, 512}, !wanted)
                               : std::nullopt) {
        assume("{}: metal hardens the beam, so its streaks are removed (--beam-hardening off)", layout.name);
        return {{"metal", metal->numbers()}, {"removed metal", 1.0}};
    }
    if (!wanted && !proof)
        return {};
    const auto cubic = whole ? flatteningCubic({views.layout(), proof ? rows : densestRows(views), 256, 360})
                             : cylinderQuadratic(parallel.lines);
    if (cubic && (!proof || balance.allows(*cubic)))
        return hardeningFound(layout, *cubic, rows,
                              proof ? "the views prove beam hardening" : "one material is to be flat");
    return proof ? hardeningFound(layout, *proof, rows, "the views prove beam hardening")
                 : giveUp(whole ? "needs an object of one material that stands out of the noise"
                                : "needs a cylinder, or half a turn");
}

double hardeningBytes(const Upstream& upstream) {
    const double size = std::min<double>(upstream.views.shape()[2], 384);
    return looksForHardening(upstream)
               ? 3 * upstream.views.bytes(rowsToCheck(upstream.views, 4)).peak + 100 * size * size
               : 0;
}

void addHardeningSettings(Settings& settings) {
    settings.add(
        "beam-hardening", "auto|on|off|C2[,C3]", Setting::Kind::Terms,
        "on makes one material flat, and numbers give p + C2 p^2 + C3 p^3 [auto: where it is detected]",
        [](Request& request, const std::string& text) {
            ScanOptions& options = request.scan();
            if (text == "on" || text == "true" || text == "off" || text == "false")
                options.beamHardening = text == "on" || text == "true";
            else if (text != "auto")
                for (const auto piece : std::views::split(text, ','))
                    options.hardeningCoefficients.push_back(
                        parseReal(std::string(trimmed({piece.begin(), piece.end()}))));
        },
        [](const Request& request) {
            const ScanOptions& options = request.scan();
            std::string numbers;
            for (const double coefficient : options.hardeningCoefficients)
                numbers += format("{}{}", numbers.empty() ? "" : ",", coefficient);
            return Texts{!numbers.empty()         ? numbers
                         : !options.beamHardening ? "auto"
                         : *options.beamHardening ? "on"
                                                  : "off"};
        });
}

StagePointer makeLinearising(const Upstream& upstream) {
    Polynomial polynomial =
        upstream.findings.contains("hardening") ? upstream.findings.numbers("hardening") : statedPolynomial(upstream);
    return polynomial.empty() ? nullptr : std::make_shared<Linearising>(std::move(polynomial));
}

StagePointer makeMetalStreaks(const Upstream& upstream) {
    return upstream.findings.contains("metal")
               ? std::make_shared<MetalStreaks>(upstream.layout(), MetalModel(upstream.findings.numbers("metal")))
               : nullptr;
}

} // namespace

Correction beamHardeningCorrection() {
    return {.name = "beam hardening",
            .settings = addHardeningSettings,
            .survey = surveyHardening,
            .surveyBytes = hardeningBytes,
            .make = makeLinearising};
}

/// It comes last, so that no survey waits for its reconstructions.
Correction metalCorrection() {
    return {.name = "metal", .make = makeMetalStreaks};
}

} // namespace elsa::detail
