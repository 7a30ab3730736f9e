// A ring is a detector pixel that is off in every view. The views of a row are averaged in sectors, in which the object
// differs and the detector does not. Three steps follow, and each subtracts only what it can tell from the object. So a
// value's change hardly depends on the noise of any one view, and a scan without rings stays as it is.

#include "elsa/core/Interrupt.h"
#include "elsa/core/Threads.h"
#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/Corrections.h"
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

/// Takes the stripes out of these rows of line integrals (view, row, column).
void removeRings(Array& lines, Range rows, const std::vector<double>& angles) {
    const Index count = lines.shape(1);
    const Index columns = lines.shape(2);
    if (columns < 16 || lines.shape(0) < sectorCount)
        return;
    const std::vector<Index> order = orderOf(angles, 2 * pi);

    // A value becomes gain * value - offset.
    std::vector<Sectors> sectors(count);
    std::vector<Profile> gains(count), offsets(count);
    parallelFor(count, [&](Range mine) {
        for (Index row = mine.begin; row < mine.end; ++row) {
            throwIfInterrupted();
            Sectors& own = sectors[row] = sectorsOf(lines, row, order);
            gains[row] = levellingGains(own);
            const Profile shift = (gains[row] - 1) * own.colwise().mean();
            own = (own.rowwise() * gains[row]).rowwise() - shift;
            const Profile sharp = sharpStripes(own);
            own.rowwise() -= sharp;
            offsets[row] = shift + sharp;
        }
    });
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
            for (Index view = 0; view < lines.shape(0); ++view) {
                float* line = &lines(view, row, 0);
                for (Index x = 0; x < columns; ++x)
                    line[x] = static_cast<float>(gains[row][x] * line[x] - offset[x]);
            }
        }
    });
}

class Rings : public Stage {
public:
    explicit Rings(const Layout& in) : shape_(in.shape), angles_(in.angles) {}

    Region needs(const Region& out) const override {
        return Region{{0, shape_[0]}, out.rows}.withHalo(ringHalo, shape_[1]);
    }

    double bytes(const Region& out) const override {
        return 8.0 * (sectorCount + 2) * (needs(out).rows.size() + 12.0 * threadCount()) * shape_[2];
    }

    Kernel kernel(const Region& out) const override {
        return [this, rows = out.rows](Block block, Tally&) {
            const Index top = block.region.rows.begin;
            removeRings(block.values, {rows.begin - top, rows.end - top}, angles_);
            return block;
        };
    }

private:
    Shape shape_;
    std::vector<double> angles_;
};

Findings surveyRings(const Upstream& upstream) {
    if (upstream.options.scan.cleaning.rings || !upstream.options.modelsScanner)
        return {};
    const Layout& layout = upstream.layout();
    const Array lines = upstream.views.read(upstream.views.sample());
    const RingEvidence evidence = ringEvidenceIn(lines, layout.angles);
    // Without any noise, the rounding of an object's own detail would stand out.
    const bool clear =
        evidence.overNoise > 2 && evidence.deviation > 1e-3 * std::sqrt(dot(lines, lines) / lines.size());
    if (!clear)
        return {{"rings", false}};
    assume("{}: pixels are off by {:.2g} in every view, so rings are removed (--no-rings)", layout.name,
           evidence.deviation);
    return {{"rings", true}, {"removed rings", evidence.deviation}};
}

void addRingsSettings(Settings& settings) {
    settings.choice("rings", ELSA_FIELD(scan().cleaning.rings), "Remove rings [in denoising, where they stand out]",
                    "Leave rings");
}

StagePointer makeRings(const Upstream& upstream) {
    const bool found = upstream.findings.contains("rings") && upstream.findings.flag("rings");
    return upstream.options.scan.cleaning.rings.value_or(found) ? std::make_shared<Rings>(upstream.layout()) : nullptr;
}

} // namespace

Correction ringsCorrection() {
    return {.name = "rings", .settings = addRingsSettings, .survey = surveyRings, .make = makeRings};
}

} // namespace elsa::detail
