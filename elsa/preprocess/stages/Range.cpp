// Counts beyond what the file or the detector can hold: those that have wrapped round are restored, and a beam that is
// clipped is refused.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/io/detail/FrameStacks.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Probe.h"

#include <cmath>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

class Unwrapping : public Stage {
public:
    Layout layout(Layout in) const override {
        in.flats = unwrapped(in.flats);
        in.darks = unwrapped(in.darks);
        return in;
    }
    std::optional<Frames> restacked(const Frames& frames) const override { return unwrapped(frames); }

private:
    static Frames unwrapped(const Frames& frames) {
        return {frames.shape(),
                [frames](Range wanted, Range rows, Index step, Array& values) {
                    copyFrames(frames, wanted, rows, step, values.data());
                    for (float& value : values)
                        value += value < 0 ? 65536.0F : 0.0F;
                },
                frames.storage()};
    }
};

bool areSignedWords(const Array& values) {
    return std::ranges::all_of(
        values, [](float value) { return value >= -32768 && value <= 32767 && value == std::floor(value); });
}

/// No beam is negative, and without flats, values near both ends of the range tell it.
bool haveWrapped(const Array& views, const Array& flats) {
    const auto many = [](const Array& values, const auto& test) {
        return 200 * std::ranges::count_if(values, test) > values.size();
    };
    if (!areSignedWords(views) || !areSignedWords(flats))
        return false;
    const auto low = [](float value) { return value < -16384; };
    return many(flats, [](float value) { return value < -1000; }) ||
           (many(views, low) && many(views, [](float value) { return value > 16384; }));
}

/// A beam with noise does not pile up at its greatest value. One without any may, unless that is the end of a
/// converter's range.
void requireUnclipped(const Array& views, const Array& flats, const std::string& name) {
    const auto highest = [](const Array& values) {
        float most = 0;
        for (const float value : values)
            most = std::isfinite(value) ? std::max(most, value) : most;
        return most;
    };
    const float top = highest(flats);
    const double share = static_cast<double>(std::ranges::count(flats, top)) / static_cast<double>(flats.size());
    if (top < 255 || highest(views) > top || share < 0.05 || flats.size() < 64)
        return;
    const bool noisy = flats.shape(0) > 1 && !std::ranges::equal(flats.slice(0), flats.slice(1));
    if (noisy || std::log2(top + 1.0) == std::round(std::log2(top + 1.0)))
        fail("{}: the detector is saturated: {:.0f}% of the flats' pixels are at {:g}, so the beam is unknown; scan "
             "with a shorter exposure, or give "
             "the true counts of the beam with --white-level",
             name, 100 * share, top);
}

Findings surveyRange(const Upstream& upstream) {
    const Layout& layout = upstream.layout();
    const ScanOptions& options = upstream.options.scan;
    if (options.input.value_or(InputKind::Counts) != InputKind::Counts)
        return {};
    const Index middle = layout.shape[1] / 2;
    const Array views = upstream.views.read(upstream.views.allViews({middle, middle + 1}));
    const Array flats = probeOf(layout.flats);
    if (haveWrapped(views, flats)) {
        assume("{}: counts above 32767 are stored as negative numbers, and are read as unsigned", layout.name);
        return {{"wrapped", true}};
    }
    if (!options.whiteLevel && !flats.empty())
        requireUnclipped(views, flats, layout.name);
    return {};
}

StagePointer makeUnwrapping(const Upstream& upstream) {
    return upstream.findings.contains("wrapped") ? std::make_shared<Unwrapping>() : nullptr;
}

} // namespace

Correction rangeCorrection() {
    return {.name = "range", .survey = surveyRange, .make = makeUnwrapping};
}

} // namespace elsa::detail
