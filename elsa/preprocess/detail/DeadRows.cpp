#include "elsa/preprocess/detail/DeadRows.h"

#include "elsa/io/detail/FrameStacks.h"
#include "elsa/preprocess/detail/Statistics.h"

namespace elsa::detail {

StandIns findDeadRows(const Frames& flats, const Frames& darks) {
    const Index rows = flats.shape()[1];
    std::vector<double> beam(rows);
    for (Index top = 0; top < rows && flats.count() > 0; top += 64) {
        const Range part{top, std::min(top + 64, rows)};
        DataContainer<float> values = flats.read({0, 1}, part);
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

Frames withStandIns(const Frames& frames, const StandIns& standIns) {
    if (frames.count() == 0 || standIns.empty())
        return frames;
    return {frames.shape(),
            [=](Range wanted, Range rows, Index step, DataContainer<float>& values) {
                copyFrames(frames, wanted, rows, step, values.data());
                for (const auto& [dead, other] : standIns) {
                    if (dead < rows.begin || dead >= rows.end || (dead - rows.begin) % step != 0)
                        continue;
                    const DataContainer<float> lines = frames.read(wanted, {other, other + 1});
                    for (Index frame = 0; frame < wanted.size(); ++frame)
                        std::ranges::copy(lines.slice(frame), &values(frame, (dead - rows.begin) / step, 0));
                }
            },
            frames.storage()};
}

} // namespace elsa::detail
