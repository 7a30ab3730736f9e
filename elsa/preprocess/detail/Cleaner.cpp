#include "elsa/preprocess/detail/Cleaner.h"

#include "elsa/core/Interrupt.h"

#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/io/detail/FrameStacks.h"
#include "elsa/preprocess/detail/Air.h"
#include "elsa/preprocess/detail/DeadRows.h"
#include "elsa/preprocess/detail/Noise.h"
#include "elsa/preprocess/detail/Paganin.h"
#include "elsa/preprocess/detail/Rings.h"
#include "elsa/preprocess/detail/Statistics.h"

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// In detector pixels.
std::optional<double> phaseLength(const Scan& scan, const CleaningOptions& options) {
    const ScanParts& parts = scan.parts();
    if (!options.paganin) {
        if (options.energy || options.propagationDistance)
            fail("--energy and --propagation-distance are for --paganin, which is not given");
        return {};
    }
    const bool cone = parts.sourceOrigin && parts.sourceDetector;
    if (!options.energy || !(options.propagationDistance || cone) || !parts.pixelSize)
        fail("{}: --paganin needs {} too", scan.name(),
             !options.energy    ? "--energy"
             : !parts.pixelSize ? "--pixel-size"
                                : "--propagation-distance");
    const double magnification = cone ? *parts.sourceDetector / *parts.sourceOrigin : 1;
    const double distance =
        options.propagationDistance ? *options.propagationDistance : *parts.sourceDetector - *parts.sourceOrigin;
    return Paganin::lengthFor(requireWithin("--paganin", *options.paganin, 0, 1e9),
                              requireWithin("--energy, in keV,", *options.energy, 1e-3, 1e6),
                              requireWithin("--propagation-distance, in mm,", distance, 0, 1e9), magnification) *
           magnification / *parts.pixelSize;
}

Array cropRows(Array values, Range rows) {
    if (rows.size() == values.shape(1))
        return values;
    Array result({values.shape(0), rows.size(), values.shape(2)});
    for (Index view = 0; view < values.shape(0); ++view)
        result.slice(view).assign(values.slice(view).slice(rows.begin, rows.end));
    return result;
}

/// Every n-th row, such that there are at most 32 and they take at most 64 MiB.
std::pair<Range, Index> spreadRows(const Shape& shape) {
    const Index step = ceilDiv(shape[1], std::clamp<Index>((1 << 24) / shape[0] / shape[2], 1, 32));
    return {{(step - 1) / 2, shape[1]}, step};
}

void requireSignalIn(const std::vector<Repairs>& rows, const std::string& name) {
    if (std::ranges::none_of(
            rows, [](const Repairs& row) { return row.counts[Repairs::Dead] < row.counts[Repairs::Measured]; }))
        fail("{}: holds no signal: its values are not finite, or its flats are no brighter than the darks", name);
}

} // namespace

Cleaner::Cleaner(Scan scan, const LineIntegralOptions& options)
    : scan_(std::move(scan)), options_(options), views_(options.views.value_or(Range{0, scan_.shape()[0]})),
      binRows_(std::min(options.bin, scan_.shape()[1])), input_(options.input.value_or(InputKind::Counts)),
      phaseLength_(phaseLength(scan_, options.cleaning)), repairs_(scan_.shape()[1]) {
    const Shape& whole = scan_.shape();
    views_.end = views_.end == toEnd ? whole[0] : views_.end;
    if (views_.begin < 0 || views_.begin >= views_.end || views_.end > whole[0])
        fail("{}: --view-range {}:{} must choose some of its {} views", scan_.name(), views_.begin, views_.end,
             whole[0]);
    requireWithin("--white-level", options.whiteLevel.value_or(scan_.parts().whiteLevel.value_or(1)), 1e-30, 1e30);
    requireWithin("--bin", options.bin, 1, whole[2]);
    if (auto& air = options_.cleaning.airColumns) {
        air->end = air->end == toEnd ? whole[2] : air->end;
        if (air->begin < 0 || air->begin >= air->end || air->end > whole[2])
            fail("{}: --air {}:{} must choose some of its {} columns", scan_.name(), air->begin, air->end, whole[2]);
    }
    shape_ = {views_.size(), whole[1] / binRows_, whole[2] / options.bin};
}

std::vector<double> Cleaner::angles() const {
    return {scan_.angles().begin() + views_.begin, scan_.angles().begin() + views_.end};
}

void Cleaner::inferInput() {
    const std::optional<double> white = options_.whiteLevel ? options_.whiteLevel : scan_.parts().whiteLevel;
    const bool knowsBeam = scan_.flats().count() > 0 || white;
    double highest = 0;
    if (!knowsBeam && input_ == InputKind::Counts) {
        // Air is the brightest part of counts and transmission, and the darkest of attenuation.
        const Index columns = frames_.shape()[2];
        const Index row = frames_.shape()[1] / 2;
        const Array values = frames_.read({0, frames_.count()}, {row, row + 1});
        double beside = 0;
        bool whole = true;
        for (Index i = 0; i < values.size(); ++i)
            if (std::isfinite(values[i])) {
                // Positive if the outer fifth of the detector is brighter than the rest.
                const double outer = std::max(std::round(0.1 * columns), 1.0);
                const bool outside = std::min(i % columns, columns - 1 - i % columns) < outer;
                beside += values[i] * (outside ? columns - 2 * outer : -2 * outer);
                highest = std::max<double>(highest, values[i]);
                whole &= values[i] >= 0 && values[i] == std::floor(values[i]);
            }
        const bool counts = highest > 3 && (whole || beside >= 0);
        if (!options_.input && !counts) {
            input_ = beside >= 0 ? InputKind::Transmission : InputKind::Attenuation;
            warn("{}: has no flats, and its values look like {}; if they are not, say so with --input", scan_.name(),
                 toString(input_));
        }
    }
    sources_ = {.attenuation = input_ == InputKind::Attenuation, .zingers = options_.cleaning.zingers};
    if (input_ != InputKind::Counts)
        return;
    needsAir_ = !knowsBeam;
    sources_.darks = scan_.darks();
    sources_.flats = options_.whiteLevel ? Frames() : scan_.flats();
    sources_.white = white.value_or(highest);
}

void Cleaner::useAir(const Array& sample) {
    const CleaningOptions& cleaning = options_.cleaning;
    const auto air = cleaning.air ? findAir(sample, sources_.attenuation, cleaning.airColumns) : std::nullopt;
    if (!air && needsAir_)
        fail("{}: holds counts but no flats, and {}; give the counts without the object with --white-level, the flats "
             "with --flats, or say what the values are with --input",
             scan_.name(), cleaning.air ? "no air was found beside the object" : "air is not to be used");
    if (!air) {
        if (cleaning.air)
            assume("{}: no air was found beside the object, so the beam is taken as steady", scan_.name());
        return;
    }
    std::string columns;
    for (const Range part : air->columns)
        columns += format("{}{}:{}", columns.empty() ? "" : " and ", part.begin, part.end);

    // A correction brings the air's own noise into each view, so it is made only where it removes more.
    const double mean = meanOf(air->levels);
    const double drift = std::sqrt(std::max(varianceOf(air->levels) - air->noise, 0.0));
    const double slight = 0.002 * air->contrast;
    const bool drifts = cleaning.airColumns || (drift > slight && drift * drift > air->noise);
    if (drifts)
        levels_ = air->levels;
    else if (needsAir_ || std::abs(mean) > slight + 4 * std::sqrt(air->noise / shape_[0]))
        levels_.assign(shape_[0], mean);
    if (needsAir_)
        warn(
            "{}: has no flats, so the air in columns {} stands in for them, and the detector's pattern stays as rings; "
            "give the flats with --flats, or try --rings",
            scan_.name(), columns);
    else if (levels_.empty())
        assume("{}: the air in columns {} shows a steady beam", scan_.name(), columns);
    else if (sources_.attenuation)
        assume(
            "{}: the air in columns {} has the attenuation {:.3g}, with a drift of {:.2g}; that is subtracted (--air)",
            scan_.name(), columns, mean, drift);
    else
        assume("{}: the air in columns {} transmits {:.3g} of the flat, with a drift of {:.2g}%; that is corrected "
               "(--air)",
               scan_.name(), columns, std::exp(-mean), 100 * drift);
}

void Cleaner::survey(std::filesystem::path scratch, double reserved, bool needsSignal) {
    std::error_code error;
    scratch = scratch.empty() ? std::filesystem::temp_directory_path(error) : scratch;
    const auto cached = [&](const Frames& frames) {
        const FrameStorage& stored = frames.storage();
        return stored.rows > 8 || (stored.frames > 1 && (phaseLength_ || stored.rows > 1))
                   ? cachedOnDisk(frames, scratch, reserved)
                   : frames;
    };
    std::vector<Index> chosen(views_.size());
    std::iota(chosen.begin(), chosen.end(), views_.begin);
    frames_ =
        cached(views_.size() == scan_.shape()[0] ? scan_.projections() : selectFrames(scan_.projections(), chosen));
    inferInput();
    sources_.flats = cached(sources_.flats);
    sources_.darks = cached(sources_.darks);
    if (const StandIns standIns = findDeadRows(sources_.flats, sources_.darks); !standIns.empty()) {
        warn("{}: {} detector rows are dead, the first at {}; the nearest others fill in", scan_.name(),
             standIns.size(), standIns.begin()->first);
        for (Frames* frames : {&frames_, &sources_.flats, &sources_.darks})
            *frames = withStandIns(*frames, standIns);
    }

    if (needsSignal || options_.cleaning.air || needsAir_) {
        const auto [rows, step] = spreadRows(frames_.shape());
        Array sample = frames_.read({0, shape_[0]}, rows, step);
        Calibration::Sources plain = sources_;
        plain.zingers &= step == 1;
        const std::vector<Repairs> repairs = calibrate(plain, rows, step, &sample).apply(sample);
        if (needsSignal)
            requireSignalIn(repairs, scan_.name());
        useAir(sample);
        if (!sources_.attenuation) {
            const double mean = std::accumulate(sample.begin(), sample.end(), 0.0) / sample.size();
            const double air = levels_.empty() ? 1 : std::exp(-meanOf(levels_));
            photons_ = mean * air / meanOf(noiseByColumn(sample, angles()).variances) * binRows_ * options_.bin;
        }
    }
    if (input_ == InputKind::Counts && !options_.input)
        assume("{}: its values are taken as counts", scan_.name());
    if (input_ == InputKind::Counts && scan_.darks().count() == 0 && !scan_.parts().whiteLevel)
        warn("{}: has no darks, so the dark is taken as 0; give them with --darks", scan_.name());
    if (phaseLength_) {
        assume("{}: phase retrieval smooths over {:.3g} pixels", scan_.name(), *phaseLength_);
        retrievePhase();
        frames_ = cachedOnDisk(frames_, scratch, reserved);
    }
}

void Cleaner::retrievePhase() {
    const Shape shape = frames_.shape();
    const auto reader = [this, shape, raw = frames_, attenuation = sources_.attenuation,
                         calibration = std::make_shared<Calibration>(calibrate(sources_, {0, shape[1]}, 1)),
                         filter = Paganin(shape[1], shape[2], *phaseLength_),
                         counted = std::make_shared<std::vector<bool>>(shape[0])](Range views, Range rows, Index step,
                                                                                  Array& values) {
        for (Index view = views.begin; view < views.end; ++view) {
            Array frame = raw.read({view, view + 1}, {0, shape[1]});
            const std::vector<Repairs> repairs = calibration->apply(frame);
            if (attenuation)
                std::ranges::transform(frame, frame.begin(),
                                       [](float value) { return std::exp(-std::clamp(value, -60.0F, 60.0F)); });
            filter.apply(frame.data());
            values.slice(view - views.begin, view - views.begin + 1).assign(Frames(frame).read({0, 1}, rows, step));
            const std::scoped_lock lock(mutex_);
            for (Index row = 0; row < shape[1] && !(*counted)[view]; ++row)
                std::ranges::transform(repairs_[row].counts, repairs[row].counts, repairs_[row].counts.begin(),
                                       std::plus());
            (*counted)[view] = true;
        }
    };
    frames_ = Frames(shape, reader, {.rows = shape[1]});
    sources_ = {};
}

Range Cleaner::withRingHalo(Range rows) const {
    const Index halo = options_.cleaning.rings ? ringHalo : 0;
    return {std::max<Index>(rows.begin - halo, 0), std::min(rows.end + halo, shape_[1])};
}

Range Cleaner::withZingerHalo(Range rows) const {
    const Index halo = sources_.zingers ? 1 : 0;
    return {std::max<Index>(rows.begin - halo, 0), std::min(rows.end + halo, scan_.shape()[1])};
}

bool Cleaner::rowsAreIndependent() const {
    return options_.bin == 1 && !options_.cleaning.rings && !options_.cleaning.zingers;
}

Calibration Cleaner::calibrate(const Calibration::Sources& sources, Range rows, Index step, const Array* values) const {
    const std::vector<Index> probes = Calibration::probeViews(shape_[0]);
    return {sources, rows, step,
            values != nullptr ? selectFrames(*values, probes).read()
                              : selectFrames(frames_, probes).read({0, std::ssize(probes)}, rows, step)};
}

Cleaner::Raw Cleaner::fetch(Range rows, Index step) const {
    const Range read = withZingerHalo(unbinned(withRingHalo(rows)));
    Raw raw{rows, step, frames_.read({0, shape_[0]}, read, step)};
    if (!phaseLength_)
        raw.calibration = calibrate(sources_, read, step, &raw.values);
    return raw;
}

Array Cleaner::integrate(Array values, Index top, Index rows, Index first) const {
    const Index bin = options_.bin;
    const Index columns = shape_[2];
    const bool inPlace = bin == 1 && rows == values.shape(1);
    Array lines = inPlace ? values.reshaped(values.descriptor()) : Array({values.shape(0), rows, columns});
    parallelFor(values.shape(0), [&](Range views) {
        for (Index view = views.begin; view < views.end; ++view) {
            throwIfInterrupted();
            const float level = levels_.empty() ? 0 : static_cast<float>(levels_[first + view]);
            const float share = 1.0F / static_cast<float>(bin * binRows_);
            float* frame = &lines(view, 0, 0);
            for (Index y = 0; y < rows * binRows_ && !inPlace; ++y) {
                const float* from = &values(view, top + y, 0);
                for (Index x = 0; x < columns; ++x)
                    frame[y / binRows_ * columns + x] +=
                        share * std::accumulate(from + x * bin, from + (x + 1) * bin, 0.0F);
            }
            for (Index i = 0; i < rows * columns; ++i)
                frame[i] = (sources_.attenuation ? frame[i] : 0 - std::log(frame[i])) - level;
        }
    });
    return lines;
}

Array Cleaner::clean(Raw raw) {
    const Range near = withRingHalo(raw.rows);
    const Range wanted = unbinned(near);
    const Index top = wanted.begin - withZingerHalo(wanted).begin;
    const Index count = ceilDiv(near.size(), raw.step);
    if (raw.calibration) {
        const std::vector<Repairs> repairs = raw.calibration->apply(raw.values);
        const std::scoped_lock lock(mutex_);
        for (Index i = 0; i < count * binRows_; ++i)
            repairs_[wanted.begin + i * raw.step] = repairs[top + i];
    }
    Array lines = integrate(std::move(raw.values), top, count, 0);
    if (!options_.cleaning.rings)
        return lines;
    const Range own{raw.rows.begin - near.begin, raw.rows.end - near.begin};
    removeRings(lines, own, angles());
    return cropRows(std::move(lines), own);
}

Array Cleaner::read(Range rows, Index step) {
    if (rows.begin < 0 || rows.begin > rows.end || rows.end > shape_[1] || step < 1)
        fail<ShapeError>("the rows {}:{}:{} lie outside the shape {}", rows.begin, rows.end, step, toString(shape_));
    step = std::min(step, maxLength);
    if (rows.size() > 0 && (step == 1 || rowsAreIndependent()))
        return clean(fetch(rows, step));
    Array lines({shape_[0], ceilDiv(rows.size(), step), shape_[2]});
    for (Index i = 0, row = rows.begin; row < rows.end; ++i, row += step) {
        const Array one = clean(fetch({row, row + 1}));
        for (Index view = 0; view < shape_[0]; ++view)
            lines.slice(view).slice(i, i + 1).assign(one.slice(view));
    }
    return lines;
}

std::pair<Range, Index> Cleaner::sampleRows() const {
    const auto [rows, step] = spreadRows(shape_);
    if (step == 1 || !options_.cleaning.rings)
        return {rows, step};
    // Each row costs as much as five here.
    const Index wide = std::max(step, shape_[1] / 8);
    return {{(wide - 1) / 2, shape_[1]}, wide};
}

void Cleaner::forEachFrame(const std::vector<Index>& views,
                           const std::function<void(Index, const Array&)>& work) const {
    const Range rows{0, frames_.shape()[1]};
    const auto calibration = phaseLength_ ? std::nullopt : std::optional(calibrate(sources_, rows, 1));
    for (const Index view : views) {
        Array frame = frames_.read({view, view + 1}, rows);
        if (calibration)
            calibration->apply(frame);
        work(view, integrate(std::move(frame), 0, shape_[1], view).slice(0));
    }
}

double Cleaner::rawBytes(Index rows) const {
    const CleaningOptions& cleaning = options_.cleaning;
    const Index read = (rows + (cleaning.rings ? 2 * ringHalo : 0)) * binRows_ + (cleaning.zingers ? 2 : 0);
    // The calibration and its probes take as much as some thirty views.
    return 4.0 * (shape_[0] + 32) * std::min(read, scan_.shape()[1]) * scan_.shape()[2];
}

double Cleaner::cleaningBytes(Index rows) const {
    return rawBytes(rows) + (rowsAreIndependent() ? 0 : 4.0 * shape_[0] * (rows + 2 * ringHalo) * shape_[2]) +
           (options_.cleaning.rings ? ringBytes(rows + 2 * ringHalo, shape_[2]) : 0);
}

double Cleaner::standingBytes() const {
    return phaseLength_ ? 4.0 * 32 * scan_.shape()[1] * scan_.shape()[2] : 0;
}

void Cleaner::requireSignal() const {
    const std::scoped_lock lock(mutex_);
    requireSignalIn(repairs_, scan_.name());
}

void Cleaner::reportRepairs() const {
    std::array<Index, Repairs::Causes> total{};
    const std::scoped_lock lock(mutex_);
    for (const Repairs& row : repairs_)
        std::ranges::transform(total, row.counts, total.begin(), std::plus());
    for (const auto& [cause, what] :
         {std::pair{Repairs::Dead, "are not finite, or come from a dead or stuck pixel; their neighbours fill in"},
          {Repairs::DropOut, "drop out in single frames; their neighbours fill in"},
          {Repairs::Floored, "lie at or below the dark, and are raised to just above it"},
          {Repairs::Zinger, "are zingers; their neighbours fill in"}})
        if (total[cause] > 0)
            warn("{}: {} values ({:.2g}%) {}", scan_.name(), total[cause],
                 100.0 * total[cause] / total[Repairs::Measured], what);
}

std::vector<Index> Cleaner::repairs(Range rows) const {
    std::vector<Index> list;
    const std::scoped_lock lock(mutex_);
    for (Index row = unbinned(rows).begin; row < unbinned(rows).end; ++row) {
        if (repairs_[row].counts[Repairs::Measured] == 0)
            continue;
        list.push_back(row);
        list.insert(list.end(), repairs_[row].counts.begin(), repairs_[row].counts.end());
    }
    return list;
}

void Cleaner::adoptRepairs(const std::vector<Index>& list) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t at = 0; at + Repairs::Causes < list.size(); at += Repairs::Causes + 1)
        std::copy_n(&list[at + 1], Repairs::Causes, repairs_.at(list[at]).counts.begin());
}

} // namespace elsa::detail
