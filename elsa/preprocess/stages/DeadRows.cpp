// Whole detector rows that give no signal, as a broken line of a flat panel does. The nearest others stand in.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/io/detail/FrameStacks.h"
#include "elsa/preprocess/detail/Corrections.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// For each dead row, the one that stands in for it.
using StandIns = std::map<Index, Index>;

/// Runs of up to four rows that the beam reaches on both sides, judged by the first flat and the first dark.
StandIns findDeadRows(const Frames& flats, const Frames& darks) {
    const Index rows = flats.shape()[1];
    std::vector<double> beam(rows);
    for (Index top = 0; top < rows && flats.count() > 0; top += 64) {
        const Range part{top, std::min(top + 64, rows)};
        Array values = flats.read({0, 1}, part);
        if (darks.count() > 0)
            values -= darks.read({0, 1}, part);
        for (Index i = 0; i < values.size(); ++i)
            beam[top + i / values.shape(2)] += std::isfinite(values[i]) ? values[i] : 0;
    }
    StandIns standIns;
    for (Index above = 0; above + 2 < rows; ++above)
        for (Index below = above + 2; below < std::min(above + 6, rows); ++below) {
            const double lit = std::min(beam[above], beam[below]);
            if (lit > 0 && *std::max_element(&beam[above + 1], &beam[below]) < 0.05 * lit)
                for (Index row = above + 1; row < below; ++row)
                    standIns[row] = row - above <= below - row ? above : below;
        }
    // The noise of rows that the beam misses may look like that too.
    const double brightest = rows > 0 ? std::ranges::max(beam) : 0;
    std::erase_if(standIns, [&](const auto& entry) { return beam[entry.second] < 0.1 * brightest; });
    return standIns;
}

/// In the values of a region. `readRow` gives one row of the same views.
void replaceRows(const StandIns& standIns, const Region& region, Array& values,
                 const std::function<Array(Range)>& readRow) {
    for (const auto& [dead, other] : standIns) {
        if (dead < region.rows.begin || dead >= region.rows.end || (dead - region.rows.begin) % region.step != 0)
            continue;
        const Array lines = readRow({other, other + 1});
        for (Index frame = 0; frame < region.views.size(); ++frame)
            std::ranges::copy(lines.slice(frame), &values(frame, (dead - region.rows.begin) / region.step, 0));
    }
}

class DeadRows : public Stage {
public:
    DeadRows(Views upstream, StandIns standIns) : upstream_(std::move(upstream)), standIns_(std::move(standIns)) {}

    Layout layout(Layout in) const override {
        for (Frames* frames : {&in.flats, &in.darks})
            *frames = {frames->shape(),
                       [plain = *frames, standIns = standIns_](Range wanted, Range rows, Index step, Array& values) {
                           copyFrames(plain, wanted, rows, step, values.data());
                           replaceRows(standIns, {wanted, rows, step}, values,
                                       [&](Range row) { return plain.read(wanted, row); });
                       },
                       frames->storage()};
        return in;
    }

    Kernel kernel(const Region& /*out*/) const override {
        return [this](Block block, Tally&) {
            replaceRows(standIns_, block.region, block.values,
                        [&](Range row) { return upstream_.read({block.region.views, row}); });
            return block;
        };
    }

private:
    Views upstream_;
    StandIns standIns_;
};

Findings surveyRows(const Upstream& upstream) {
    const Layout& layout = upstream.layout();
    const StandIns standIns = findDeadRows(layout.flats, layout.darks);
    if (standIns.empty())
        return {};
    warn("{}: {} detector rows are dead, the first at {}; the nearest others fill in", layout.name, standIns.size(),
         standIns.begin()->first);
    return {{"dead rows", flattened({standIns.begin(), standIns.end()})}};
}

StagePointer makeDeadRows(const Upstream& upstream) {
    const Points rows = pointsIn(upstream.findings, "dead rows");
    return rows.empty() ? nullptr : std::make_shared<DeadRows>(upstream.views, StandIns(rows.begin(), rows.end()));
}

} // namespace

Correction deadRowsCorrection() {
    return {.name = "dead rows", .survey = surveyRows, .make = makeDeadRows};
}

} // namespace elsa::detail
