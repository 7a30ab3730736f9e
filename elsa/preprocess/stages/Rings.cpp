// A ring is a detector pixel that is off in every view. The views of a row are averaged in sectors, in which the object
// differs and the detector does not. Three steps follow, and each subtracts only what it can tell from the object. So a
// value's change hardly depends on the noise of any one view, and a scan without rings stays as it is.

#include "elsa/core/Interrupt.h"
#include "elsa/core/Threads.h"
#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/Center.h"
#include "elsa/preprocess/detail/AxisSearch.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Misfit.h"
#include "elsa/preprocess/detail/RingEvidence.h"
#include "elsa/preprocess/detail/Stripes.h"

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// How many rows to each side take part in cleaning one.
constexpr Index ringHalo = 2;

Sectors sectorsOf(const Array& lines, Index row, const std::vector<Index>& order) {
    Sectors sectors = Sectors::Zero(sectorCount, lines.shape(2));
    const Index views = lines.shape(0);
    for (Index sector = 0; sector < sectorCount; ++sector) {
        const Range own{sector * views / sectorCount, (sector + 1) * views / sectorCount};
        for (Index i = own.begin; i < own.end; ++i)
            sectors.row(sector) +=
                Eigen::Map<const Eigen::ArrayXf>(&lines(order[i], row, 0), lines.shape(2)).cast<double>().transpose();
        sectors.row(sector) /= static_cast<double>(own.size());
    }
    return sectors;
}

/// The same for all rows, of lines on a machine: (row, column, sector), on the host.
DataContainer<double> sectorsAt(const Place& place, const Array& lines, const std::vector<Index>& order) {
    DataContainer<double> means = place.room<double>({lines.shape(1), lines.shape(2), sectorCount});
    const Index frame = lines.shape(1) * lines.shape(2);
    place.eachInLines(
        AverageSectors{lines.data(), place.table(order).get(), means.data(), lines.shape(0), sectorCount, frame},
        sectorCount, frame);
    return place.fetched(means);
}

/// Twice the column about which the object has walls, and that of the axis, as far as they are known.
struct Symmetries {
    std::optional<double> walls, axis;
};

/// Takes the stripes out of these rows of line integrals (view, row, column).
void removeRings(Array& lines, Range rows, const std::vector<double>& angles, const Symmetries& about = {},
                 const Place& place = {}) {
    const Index count = lines.shape(1);
    const Index columns = lines.shape(2);
    if (columns < 16 || lines.shape(0) < sectorCount)
        return;
    const std::vector<Index> order = orderOf(angles, 2 * pi);

    // A value becomes gain * value - offset.
    std::vector<Sectors> sectors(count);
    std::vector<Profile> gains(count), offsets(count);
    const DataContainer<double> placed = place.onHost() ? DataContainer<double>() : sectorsAt(place, lines, order);
    parallelFor(count, [&](Range mine) {
        for (Index row = mine.begin; row < mine.end; ++row) {
            throwIfInterrupted();
            Sectors& own = sectors[row] = place.onHost()
                                              ? sectorsOf(lines, row, order)
                                              : Sectors(Sectors::Map(&placed(row, 0, 0), sectorCount, columns));
            gains[row] = levellingGains(own);
            const Profile shift = (gains[row] - 1) * own.colwise().mean();
            own = (own.rowwise() * gains[row]).rowwise() - shift;
            const Profile sharp = sharpStripes(own);
            own.rowwise() -= sharp;
            offsets[row] = shift + sharp;
        }
    });
    std::vector<double> finalGains(rows.size() * columns), finalOffsets(finalGains.size());
    parallelFor(rows.size(), [&](Range mine) {
        for (Index row = rows.begin + mine.begin; row < rows.begin + mine.end; ++row) {
            throwIfInterrupted();
            // Adjacent rows share the object's edges, behind which a row's own stripes would hide.
            const Range near{std::max<Index>(row - ringHalo, 0), std::min(row + ringHalo + 1, count)};
            Sectors shared = Sectors::Zero(sectorCount, columns);
            for (Index other = near.begin; other < near.end; ++other)
                shared += sectors[other] / static_cast<double>(near.size());
            Profile offset = offsets[row] + faintStripes(shared);
            if (near.size() > 1)
                offset += faintStripes(sectors[row] - shared);
            const Profile shift = (gains[row] - 1) * sectors[row].colwise().mean();
            if (about.axis)
                offset -= coreOf(offset - shift, static_cast<Index>(*about.axis));
            if (about.walls)
                offset = withoutWalls(offset - shift, static_cast<Index>(*about.walls)) + shift;
            std::ranges::copy(gains[row], &finalGains[(row - rows.begin) * columns]);
            std::ranges::copy(offset, &finalOffsets[(row - rows.begin) * columns]);
        }
    });
    place.eachInLines(RescaleColumns{lines.data() + rows.begin * columns, place.table(finalGains).get(),
                                     place.table(finalOffsets).get(), count * columns},
                      lines.shape(0), rows.size() * columns);
}

class Rings : public Stage {
public:
    Rings(const Layout& in, std::vector<double> angles, const Symmetries& about = {})
        : shape_(in.shape), angles_(std::move(angles)), about_(about) {}

    Region needs(const Region& out) const override {
        return Region{{0, shape_[0]}, out.rows}.withHalo(ringHalo, shape_[1]);
    }

    double bytes(const Region& out) const override {
        return 8.0 * (sectorCount + 4) * (needs(out).rows.size() + 12.0 * threadCount()) * shape_[2];
    }

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& out) const override {
        return [this, rows = out.rows](Block block, Tally&) {
            const Index top = block.region.rows.begin;
            removeRings(block.values, {rows.begin - top, rows.end - top}, angles_, about_, block.place);
            return block;
        };
    }

private:
    Shape shape_;
    std::vector<double> angles_;
    Symmetries about_;
};

bool looksForRings(const Upstream& upstream) {
    return upstream.options.scan.cleaning.rings != false && upstream.options.purpose != ChainOptions::LineIntegrals;
}

Region ringSample(const Views& views) {
    const Index height = views.shape()[1];
    const Index rows = std::min({height, views.sample().rowCount(), 2 * ringHalo + 4});
    return views.allViews({(height - rows) / 2, (height + rows) / 2});
}

/// The angles are checked later. If they are wrong, each sector holds all of the object, which then passes for rings.
std::vector<double> anglesToSortBy(const Array& lines, const std::vector<double>& angles) {
    const std::vector<double> inTime = halfTurn(lines.shape(0));
    return anglesIfSortedAsTexts(lines, angles)
        .value_or(roughnessOf(lines, inTime) < 0.5 * roughnessOf(lines, angles) ? inTime : angles);
}

Findings surveyRings(const Upstream& upstream) {
    if (!looksForRings(upstream))
        return {};
    const Layout& layout = upstream.layout();
    const Array lines = upstream.views.read(ringSample(upstream.views));
    const std::vector<double> angles = anglesToSortBy(lines, layout.angles);
    Findings found = angles != layout.angles ? Findings{{"angles of sectors", angles}} : Findings();
    Array cleaned = lines;
    removeRings(cleaned, {0, lines.shape(1)}, angles);
    const RingEvidence evidence = ringEvidenceIn(lines, angles);
    const RingTrial trial = ringTrialOf(lines, cleaned, angles);
    debug("a trial finds rings of {:.3g}, at {:.3g} times the noise, of which {:.2f} is mirrored; pixels differ by "
          "{:.3g}",
          trial.deviation, trial.overNoise, trial.mirrored, evidence.deviation);
    // Any two stripes are mirror images about some column, and a wall is about the axis.
    bool onAxis = false;
    if (trial.mirrored > 0.35 || trial.overNoise >= 0.6 || upstream.options.scan.cleaning.rings) {
        const GeometryOptions& given = upstream.options.geometry;
        const CenterEstimate axis =
            given.center ? CenterEstimate{binned(*given.center, given.bin)} : findCenter(lines, angles);
        const double doubt = 2 + std::min<double>(3 * axis.uncertainty, lines.shape(2));
        const Range near{std::lround(2 * (axis.center - doubt)), std::lround(2 * (axis.center + doubt)) + 1};
        if (const RingTrial around = ringTrialOf(lines, cleaned, angles, near); around.mirrored > 0.35)
            found.set("walls", around.twice);
        const Range exact{near.begin + 3, near.end - 3};
        onAxis = ringTrialOf(lines, cleaned, angles, exact).central > 0.35 && evidence.overNoise <= 5;
        debug("the rings lie around column {:.1f} +- {:.1f}", axis.center, axis.uncertainty);
        if (axis.uncertainty < 2)
            found.set("axis of rings", std::round(2 * axis.center));
    }
    if (upstream.options.scan.cleaning.rings)
        return found;
    // Without any noise, the rounding of an object's own detail would stand out.
    const double least = 1e-3 * std::sqrt(dot(lines, lines) / static_cast<double>(lines.size()));
    // Where all pixels are off, the removal helps even if it takes a little of a wall.
    if (onAxis || trial.overNoise < 0.6 || trial.deviation < least ||
        trial.mirrored > (evidence.overNoise > 5 && evidence.deviation > 0.2 * trial.deviation ? 0.9 : 0.45))
        return {{"rings", false}};
    const double size = std::max(evidence.deviation, trial.deviation);
    assume("{}: pixels are off by {:.2g} in every view, so rings are removed (--no-rings)", layout.name, size);
    return found += {{"rings", true}, {"removed rings", size}};
}

double ringBytes(const Upstream& upstream) {
    const Region sample = ringSample(upstream.views);
    const Views::Bytes bytes = upstream.views.bytes(sample);
    return looksForRings(upstream) ? bytes.peak + bytes.result + Rings(upstream.layout(), {}).bytes(sample) : 0;
}

void addRingsSettings(Settings& settings) {
    settings.choice("rings", ELSA_FIELD(scan().cleaning.rings), "Remove rings [where they stand out]", "Leave rings");
}

StagePointer makeRings(const Upstream& upstream) {
    const bool found = upstream.findings.contains("rings") && upstream.findings.flag("rings");
    if (!upstream.options.scan.cleaning.rings.value_or(found))
        return nullptr;
    const bool sorted = upstream.findings.contains("angles of sectors");
    return std::make_shared<Rings>(
        upstream.layout(), sorted ? upstream.findings.numbers("angles of sectors") : upstream.layout().angles,
        Symmetries{numberIn(upstream.findings, "walls"), numberIn(upstream.findings, "axis of rings")});
}

} // namespace

Correction ringsCorrection() {
    return {.name = "rings",
            .settings = addRingsSettings,
            .survey = surveyRings,
            .surveyBytes = ringBytes,
            .make = makeRings};
}

} // namespace elsa::detail
