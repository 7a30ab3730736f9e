// Bright spots of up to three pixels in single frames take their neighbours' median.

#include "elsa/core/Threads.h"
#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Repairs.h"
#include "elsa/preprocess/detail/Statistics.h"

namespace elsa::detail {
namespace {

/// Returns how many each row had.
DataContainer<double> removeZingers(Block& block, bool attenuation) {
    const Place& place = block.place;
    const Index views = block.values.shape(0), rows = block.values.shape(1), columns = block.values.shape(2);
    const Index atOnce = std::min(place.onHost() ? threadCount() * ceilDiv<Index>(1 << 15, rows * columns)
                                                 : ceilDiv<Index>(1 << 27, rows * columns),
                                  views);
    DataContainer<float> bright = place.room({atOnce, rows, columns}), bars = place.room({atOnce, rows});
    Repairs<ZingerMender> repairs(place, views, rows);
    for (Index first = 0; first < views && columns >= 5; first += atOnce) {
        const Range part{first, std::min(first + atOnce, views)};
        float* values = block.values.slice(first).data();
        const Index lines = part.size() * rows;
        place.each(Brightness{values, bright.data(), attenuation}, lines * columns);
        place.each(ZingerBars{bright.data(), bars.data(), rows, columns, attenuation}, lines, 1);
        repairs.make({values, bright.data(), bars.data(), rows, columns, attenuation}, part);
    }
    return repairs.totals();
}

class Zingers : public Stage {
public:
    explicit Zingers(const Layout& in) : rows_(in.shape[1]), attenuation_(in.kind == InputKind::Attenuation) {}

    Region needs(const Region& out) const override { return out.withHalo(1, rows_); }

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& out) const override {
        return [this, wanted = out.rows](Block block, Tally& tally) {
            const DataContainer<double> found = removeZingers(block, attenuation_);
            for (Index row = wanted.begin; row < wanted.end; ++row)
                tally.add("4 are zingers; their neighbours fill in", row,
                          static_cast<Index>(found[row - block.region.rows.begin]));
            return block;
        };
    }

private:
    Index rows_;
    bool attenuation_;
};

/// Adjacent rows of adjacent views.
Region zingerSample(const Views& views) {
    const Shape& shape = views.shape();
    const Index rows = std::min<Index>(shape[1], 16), top = (shape[1] - rows) / 2;
    return {{0, std::clamp<Index>((1 << 21) / rows / shape[2], std::min<Index>(shape[0], 8), shape[0])},
            {top, top + rows}};
}

/// A trial tells what the removal would do. A spot that the views before and after it show too is the object's.
Findings surveyZingers(const Upstream& upstream) {
    const Layout& layout = upstream.layout();
    if (upstream.options.scan.cleaning.zingers || upstream.options.purpose == ChainOptions::LineIntegrals ||
        layout.shape[0] < 8)
        return {};
    const bool attenuation = layout.kind == InputKind::Attenuation;
    const Region region = zingerSample(upstream.views);
    DataContainer<float> raw = upstream.views.read(region);
    Tally unused;
    DataContainer<float> cleaned = Zingers(layout).kernel(region)({region, raw}, unused).values;
    for (DataContainer<float>* values : {&raw, &cleaned})
        std::ranges::transform(*values, values->begin(),
                               [&](float value) { return attenuation ? -value : std::log(value); });

    const Index frame = raw.size() / raw.shape(0);
    double gained = 0, lost = 0;
    std::vector<float> bends;
    for (Index i = frame + 2; i + frame + 2 < raw.size(); ++i) {
        if (i % 7 == 0)
            bends.push_back(raw[i - frame] - 2 * raw[i] + raw[i + frame]);
        if (const double change = raw[i] - cleaned[i]; change > 0) {
            const float around = std::max(*std::max_element(&raw[i - frame - 2], &raw[i - frame + 2] + 1),
                                          *std::max_element(&raw[i + frame - 2], &raw[i + frame + 2] + 1));
            (raw[i] - around > change / 3 ? gained : lost) += change * change;
        }
    }
    const double noise = std::pow(robustDeviation(bends), 2) / 6 * static_cast<double>(raw.size());
    if (gained <= 2 * lost + 0.005 * noise)
        return {{"zingers", false}};
    assume("{}: single frames have bright spots, which are removed (--no-zingers)", layout.name);
    return {{"zingers", true}, {"removed zingers", std::sqrt(gained / static_cast<double>(raw.size()))}};
}

double zingerBytes(const Upstream& upstream) {
    return upstream.options.scan.cleaning.zingers ? 0 : 2.3 * upstream.views.bytes(zingerSample(upstream.views)).peak;
}

void addZingersSettings(Settings& settings) {
    settings.choice("zingers", ELSA_FIELD(scan().cleaning.zingers),
                    "Remove bright spots from single frames [where they show]", "Leave bright spots");
}

StagePointer makeZingers(const Upstream& upstream) {
    const bool found = upstream.findings.contains("zingers") && upstream.findings.flag("zingers");
    return upstream.options.scan.cleaning.zingers.value_or(found) ? std::make_shared<Zingers>(upstream.layout())
                                                                  : nullptr;
}

} // namespace

Correction zingersCorrection() {
    return {.name = "zingers",
            .settings = addZingersSettings,
            .survey = surveyZingers,
            .surveyBytes = zingerBytes,
            .make = makeZingers};
}

} // namespace elsa::detail
