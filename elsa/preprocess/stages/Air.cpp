// The air beside the object tells the beam's intensity in each view, and stands in for missing flats. The same sample
// of rows tells whether the scan has a signal.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/Moves.h"
#include "elsa/preprocess/detail/Statistics.h"

namespace elsa::detail {
namespace {

/// What the air beside the object says of the beam.
struct Air {
    std::vector<Range> columns;
    /// Its attenuation in each view, and the variance that noise alone gives those.
    std::vector<double> levels;
    double noise = 0;
    /// The object's greatest attenuation, on average over the views.
    double contrast = 0;
};

using Series = std::vector<double>;

/// The mean of some rows, (view, column).
class Sinogram {
public:
    Sinogram(const DataContainer<float>& sample, Range rows, bool attenuation)
        : views_(sample.shape(0)), columns_(sample.shape(2)), width_(std::max<Index>(columns_ / 64, 2)),
          attenuation_(attenuation), values_(views_ * columns_) {
        for (Index view = 0; view < views_; ++view)
            for (Index row = rows.begin; row < rows.end; ++row) {
                const float* line = &sample(view, row, 0);
                for (Index x = 0; x < columns_; ++x)
                    values_[view * columns_ + x] += line[x] / static_cast<float>(rows.size());
            }
        for (Index x = 0; x + width_ <= columns_; x += width_) {
            const double level = meanOf(levels({{x, x + width_}}));
            densest_ = std::max(densest_, level);
            thinnest_ = std::min(thinnest_, level);
        }
    }

    Air measure(const std::vector<Range>& columns) const {
        Air air{columns, levels(columns), noise(columns)};
        air.contrast = densest_ - meanOf(air.levels);
        return air;
    }

    std::optional<Air> find() const {
        std::vector<Air> sides;
        for (const bool right : {false, true})
            if (const Index count = airWidth(right); count > 0)
                sides.push_back(measure({right ? Range{columns_ - count, columns_} : Range{0, count}}));
        if (sides.empty())
            return {};
        const Air& brighter = *std::ranges::max_element(sides, {}, &Air::contrast);
        if (sides.size() == 1 || std::abs(sides[0].contrast - sides[1].contrast) > 0.1 * brighter.contrast)
            return brighter;
        return measure({sides[0].columns[0], sides[1].columns[0]});
    }

    /// Whether what passes for air is the liquid in a wide tube: it attenuates, and thickens towards the middle as that
    /// does.
    bool isLiquid(const Air& air) const {
        const double level = meanOf(air.levels);
        return level > 0.03 * air.contrast && std::ranges::all_of(air.columns, [&](Range part) {
                   const Index half = std::max<Index>(part.size() / 2, 2);
                   const Range outer = part.begin == 0 ? Range{0, half} : Range{columns_ - half, columns_};
                   const Range inner =
                       part.begin == 0 ? Range{half, 2 * half} : Range{columns_ - 2 * half, columns_ - half};
                   const Series rises = difference(levels({inner}), levels({outer}));
                   const double rise = meanOf(rises);
                   return rise > 5 * std::sqrt(varianceOf(rises) / views_) && rise / half * columns_ / 4 > 0.05 * level;
               });
    }

    /// The attenuation of the brightest columns, on average over the views.
    double thinnest() const { return thinnest_; }

private:
    /// Transmission is averaged before its logarithm, which few photons would bias.
    Series levels(const std::vector<Range>& columns) const {
        Series series(views_);
        for (Index view = 0; view < views_; ++view) {
            double sum = 0;
            double count = 0;
            for (const Range part : columns) {
                sum +=
                    std::accumulate(&values_[view * columns_ + part.begin], &values_[view * columns_] + part.end, 0.0);
                count += part.size();
            }
            series[view] = attenuation_ ? sum / count : -std::log(sum / count);
        }
        return series;
    }

    /// From how the steps between columns vary.
    double noise(const std::vector<Range>& columns) const {
        Series variances;
        double count = 0;
        for (const Range part : columns) {
            count += part.size();
            for (Index x = part.begin; x + 1 < part.end; ++x)
                variances.push_back(varianceOf(difference(levels({{x + 1, x + 2}}), levels({{x, x + 1}}))) / 2);
        }
        return variances.empty() ? 0 : meanOf(variances) / count;
    }

    static Series difference(Series a, const Series& b) {
        std::ranges::transform(a, b, a.begin(), std::minus());
        return a;
    }

    Index airWidth(bool right) const {
        const auto block = [&](Index i) {
            return right ? Range{columns_ - (i + 1) * width_, columns_ - i * width_}
                         : Range{i * width_, (i + 1) * width_};
        };
        if (columns_ < 8 * width_ || views_ < 8)
            return 0;
        const Air edge = measure({block(0)});
        // Stored attenuation has had its beam taken out, so its air lies near 0.
        if (edge.contrast <= 0 || (attenuation_ && std::abs(meanOf(edge.levels)) > 0.15 * edge.contrast))
            return 0;
        Index blocks = 1;
        for (; blocks < 8; ++blocks) {
            const Series rise = difference(levels({block(blocks)}), edge.levels);
            const double doubt = 3 * std::sqrt(2 * edge.noise / views_);
            const double mean = meanOf(rise);
            const bool level = doubt < 0.04 * edge.contrast && mean < 0.012 * edge.contrast + doubt &&
                               mean > -0.05 * edge.contrast - doubt;
            const bool steady =
                varianceOf(rise) < 2 * edge.noise * (1.3 + 6 / std::sqrt(views_)) + std::pow(0.01 * edge.contrast, 2);
            if (!level || !steady)
                break;
        }
        // The last block may hold the first trace of the object.
        return (blocks - 1) * width_;
    }

    Index views_, columns_, width_;
    bool attenuation_;
    std::vector<float> values_;
    double densest_ = -INFINITY, thinnest_ = INFINITY;
};

/// Measures the given columns, or else looks for air at both edges. `sample` is (view, row, column), as transmission or
/// as attenuation. Air is level, stays so in every view, and is the brightest part; an object that is wider than the
/// detector thickens from the edge on.
std::optional<Air> findAir(const DataContainer<float>& sample, bool attenuation, std::optional<Range> columns) {
    const Index rows = sample.shape(1);
    const Sinogram all(sample, {0, rows}, attenuation);
    std::optional<Air> air = columns ? all.measure({*columns}) : all.find();
    // A holder may fill the detector's width at some heights.
    for (Index part = 0; part < 4 && rows >= 8 && !air; ++part)
        air = Sinogram(sample, {part * rows / 4, (part + 1) * rows / 4}, attenuation).find();
    return air;
}

/// What is to be subtracted from each view; empty if nothing is. `needed`: whether the scan has nothing else to tell
/// its beam.
Series levelsOf(const DataContainer<float>& sample, bool attenuation, bool needed, const CleaningOptions& cleaning,
                const Layout& layout) {
    const std::string& name = layout.name;
    auto air = cleaning.air ? findAir(sample, attenuation, cleaning.airColumns) : std::nullopt;
    const Sinogram all(sample, {0, sample.shape(1)}, attenuation);
    if (air && !needed && !cleaning.airColumns && all.isLiquid(*air))
        air.reset();
    if (!air && cleaning.air && !needed && !attenuation && all.thinnest() < -0.2)
        fail("{}: its views are up to {:.2g} times as bright as its flats, and no air beside the object tells the "
             "beam; give flats of the views' exposure with "
             "--flats, or accept an offset in the values with --air off",
             name, std::exp(-all.thinnest()));
    if (!air && needed)
        fail("{}: holds counts but no flats, and {}; give the counts without the object with --white-level, the flats "
             "with --flats, or say what the values are with --input",
             name, cleaning.air ? "no air was found beside the object" : "air is not to be used");
    if (!air) {
        if (cleaning.air)
            assume("{}: no air was found beside the object, so the beam is taken as steady", name);
        return {};
    }
    std::string columns;
    for (const Range part : air->columns)
        columns += format("{}{}:{}", columns.empty() ? "" : " and ", part.begin, part.end);

    // A correction brings the air's own noise into each view, so it is made only where it removes more.
    const double mean = meanOf(air->levels);
    const double drift = std::sqrt(std::max(varianceOf(air->levels) - air->noise, 0.0));
    const double slight = 0.002 * air->contrast;
    const bool drifts = cleaning.airColumns || (drift > slight && drift * drift > air->noise);
    Series levels;
    if (drifts)
        levels = air->levels;
    else if (needed || std::abs(mean) > slight + 4 * std::sqrt(air->noise / sample.shape(0)))
        levels.assign(sample.shape(0), mean);
    if (needed && layout.stated->flatsApplied)
        assume("{}: the air in columns {} tells the beam", name, columns);
    else if (needed)
        warn("{}: has no flats, so the air in columns {} stands in for them, and the detector's pattern counts as "
             "rings; "
             "give the flats with --flats",
             name, columns);
    else if (levels.empty())
        assume("{}: the air in columns {} shows a steady beam", name, columns);
    else if (attenuation)
        assume(
            "{}: the air in columns {} has the attenuation {:.3g}, with a drift of {:.2g}; that is subtracted (--air)",
            name, columns, mean, drift);
    else
        assume("{}: the air in columns {} transmits {:.3g} of the flat, with a drift of {:.2g}%; that is corrected "
               "(--air)",
               name, columns, std::exp(-mean), 100 * drift);
    return levels;
}

/// The sample shows the detector's own pixels.
Views calibrated(const Upstream& upstream) {
    ChainOptions options = upstream.options;
    // Zingers are found among adjacent rows.
    if (upstream.views.before("flat field").sample().step > 1)
        options.scan.cleaning.zingers = false;
    return remade({upstream.views, options, upstream.findings}, "flat field", "phase retrieval");
}

/// With the end of the air's columns filled in.
CleaningOptions checkedOptions(const Upstream& upstream) {
    CleaningOptions cleaning = upstream.options.scan.cleaning;
    if (auto& air = cleaning.airColumns) {
        const Index columns = upstream.views.before("binning").shape()[2];
        air->end = air->end == toEnd ? columns : air->end;
        if (air->begin < 0 || air->begin >= air->end || air->end > columns)
            fail("{}: --air {}:{} must choose some of its {} columns", upstream.layout().name, air->begin, air->end,
                 columns);
    }
    return cleaning;
}

Findings surveyAir(const Upstream& upstream) {
    const CleaningOptions cleaning = checkedOptions(upstream);
    const bool needsSignal = upstream.options.purpose != ChainOptions::LineIntegrals;
    const bool needed = upstream.findings.contains("highest count");
    if (!needsSignal && !cleaning.air && !needed)
        return {};
    const Views views = calibrated(upstream);
    const Layout& layout = views.layout();
    Tally tally;
    const DataContainer<float> sample = views.read(views.sample(), tally);
    if (needsSignal)
        tally.requireSignal(layout.name);

    return {{"air levels", levelsOf(sample, layout.kind == InputKind::Attenuation, needed, cleaning, layout)}};
}

double sampleBytes(const Upstream& upstream) {
    const Views views = calibrated(upstream);
    return 1.5 * views.bytes(views.sample()).raw;
}

void addAirSettings(Settings& settings) {
    settings.add(
        "air", "auto|off|A:B", Setting::Kind::Air, "Columns of air, which correct the beam's intensity [auto]",
        [](Request& request, const std::string& text) {
            request.scan().cleaning.air = text != "off";
            if (text != "off" && text != "auto")
                request.scan().cleaning.airColumns = parseRange(text);
        },
        [](const Request& request) {
            const CleaningOptions& options = request.scan().cleaning;
            return !options.air ? Texts{"off"} : options.airColumns ? textsOf(options.airColumns) : Texts{"auto"};
        });
}

StagePointer makeAir(const Upstream& upstream) {
    checkedOptions(upstream);
    const Series levels = upstream.findings.contains("air levels") ? upstream.findings.numbers("air levels") : Series();
    return levels.empty() ? nullptr : levelled(levels);
}

} // namespace

Correction airCorrection() {
    return {.name = "air",
            .settings = addAirSettings,
            .survey = surveyAir,
            .surveyBytes = sampleBytes,
            .make = makeAir,
            .ofViews = true};
}

} // namespace elsa::detail
