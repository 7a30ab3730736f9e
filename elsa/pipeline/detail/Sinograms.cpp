#include "elsa/pipeline/detail/Sinograms.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/CenterEvidence.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// The flags win over the file.
GeometryOptions merged(const Scan& scan, GeometryOptions options) {
    const ScanParts& parts = scan.parts();
    const auto take = [](const char* flag, std::optional<double>& value, std::optional<double> stored) {
        if (value = value ? value : stored; value)
            requireWithin(flag, *value, 1e-12, 1e12);
    };
    take("--pixel-size", options.pixelSize, parts.pixelSize);
    take("--source-origin", options.sourceOrigin, parts.sourceOrigin);
    take("--source-detector", options.sourceDetector, parts.sourceDetector);
    take("--voxel-size", options.voxelSize, {});
    requireWithin("--bin", options.bin, 1, scan.shape()[2]);
    if (options.sourceOrigin.has_value() != options.sourceDetector.has_value())
        fail("{}: a fan or cone beam needs both --source-origin and --source-detector", scan.name());
    if (options.sourceOrigin && *options.sourceDetector < *options.sourceOrigin)
        fail("{}: --source-detector {:g} puts the detector before the axis, which --source-origin puts at {:g}",
             scan.name(), *options.sourceDetector, *options.sourceOrigin);
    const double magnification = options.sourceOrigin ? *options.sourceDetector / *options.sourceOrigin : 1;
    if (!options.pixelSize && options.voxelSize)
        options.pixelSize = *options.voxelSize * magnification / options.bin;
    if (options.sourceOrigin && !options.pixelSize)
        fail("{}: a fan or cone beam needs the size of the detector's pixels; give it with --pixel-size", scan.name());

    const Index rows = scan.shape()[1];
    options.centerRow = options.centerRow.value_or(parts.centerRow.value_or((rows - 1) / 2.0));
    requireWithin("--center-row", *options.centerRow, -1e7, 1e7);
    if (options.center)
        requireWithin(scan.name() + ": --center, the detector column of the axis,", *options.center, 0,
                      scan.shape()[2] - 1);
    requireWithin("--tilt, in degrees,", options.tilt.value_or(0) * 180 / pi, -45, 45);
    requireWithin("--size", options.size.value_or(1), 1, maxLength);
    return options;
}

Scan withGeometry(const Scan& scan, const GeometryOptions& options) {
    return {scan.projections(),
            scan.angles(),
            {.flats = scan.flats(),
             .darks = scan.darks(),
             .pixelSize = options.pixelSize,
             .path = scan.path(),
             .sourceOrigin = options.sourceOrigin,
             .sourceDetector = options.sourceDetector,
             .whiteLevel = scan.parts().whiteLevel}};
}

/// Catmull and Rom's, for the four values around a position.
std::array<float, 4> cubicWeights(float t) {
    return {((2 - t) * t - 1) * t / 2, ((3 * t - 5) * t * t + 2) / 2, ((4 - 3 * t) * t + 1) * t / 2,
            (t - 1) * t * t / 2};
}

} // namespace

Sinograms::Sinograms(const Scan& scan, const Request& request, bool filtered)
    : name_(scan.name()), options_(merged(scan, request.geometry)),
      cleaner_(withGeometry(scan, options_), {request.scan.input, request.scan.whiteLevel, request.scan.viewRange,
                                              request.scan.cleaning, options_.bin}),
      detector_(scan.shape()), filtered_(filtered), wantsCurve_(!request.output.report.empty()), size_(options_.size),
      geometry_(ParallelBeam({0}, 1)) {
    const double magnification = options_.sourceOrigin ? *options_.sourceDetector / *options_.sourceOrigin : 1;
    voxelSize_ = options_.voxelSize.value_or(options_.pixelSize.value_or(1) * options_.bin / magnification);
    checkAngles(request.scan.averageTurns);
    build();
}

void Sinograms::checkAngles(bool averageTurns) const {
    const std::vector<double> angles = cleaner_.angles();
    const double seen = arcOf(angles, pi).length;
    if (seen < 1e-6)
        fail("{}: all its views look the same way, expected angles over half a turn; give them with --angles", name_);
    if (!averageTurns && repeatsTurns(angles))
        fail("{}: it turns several times over the same angles, as a time series does; choose one turn with "
             "--view-range, or combine them with --average-turns",
             name_);
    // A fan needs its own width beyond half a turn.
    const double fan =
        options_.sourceDetector ? 2 * std::atan(detector_[2] * *options_.pixelSize / 2 / *options_.sourceDetector) : 0;
    const double covered = fan > 0 ? arcOf(angles, 2 * pi).length : seen;
    if (pi + fan - covered > std::max(pi / 18, 4 * pi / angles.size()))
        warn("{}: the views cover {:.3g} of {:.3g} degrees, so edges in the missing directions are lost; if the scan "
             "covers more, check --angle-unit",
             name_, covered * 180 / pi, (pi + fan) * 180 / pi);
}

double Sinograms::centerRow() const {
    return binned(*options_.centerRow, std::min(options_.bin, detector_[1]));
}

void Sinograms::findAxis() {
    const Index bin = options_.bin;
    const auto given = options_.center;
    const auto distance = options_.sourceDetector;
    const Axis axis = detail::findAxis(
        cleaner_, {given ? std::optional(binned(*given, bin)) : std::nullopt, options_.tilt, centerRow(),
                   distance ? std::optional(*distance / *options_.pixelSize / bin) : std::nullopt});
    const auto unbinned = [&](double column) { return column * bin + (bin - 1) / 2.0; };
    for (const auto& [column, mismatch] : axis.curve)
        curve_.emplace_back(unbinned(column), mismatch);
    if (axis.reversed)
        warn("{}: opposite rays agree much better if the stage turns the other way; try --reverse-angles", name_);

    if (!options_.tilt) {
        const double doubt = axis.tiltUncertainty * 180 / pi;
        const double degrees = doubt < 1 ? std::round(axis.tilt * 180 / pi * 1000) / 1000 : 0;
        options_.tilt = degrees * pi / 180;
        if (!(doubt < 1))
            warn(
                "{}: the axis's tilt was not found, so it is taken as 0; that needs a dozen rows and half a turn, or a "
                "full turn of a cone beam; give it with --tilt",
                name_);
        else if (doubt > 0.05)
            warn("{}: the tilt of {:.3f} degrees is uncertain by about {:.2f}; give it with --tilt", name_, degrees,
                 doubt);
        else
            assume("the axis is tilted by {:.3f} degrees", degrees);
    }
    if (given)
        return;
    // Over a limited angle, a wrong axis mostly shifts the picture, so the data hardly tell it from the middle.
    const double middle = (cleaner_.shape()[2] - 1) / 2.0;
    const bool unknown =
        std::isinf(axis.centerUncertainty) || (axis.curve.empty() && axis.centerUncertainty > 0.5 &&
                                               std::abs(axis.center - middle) < 3 * axis.centerUncertainty);
    options_.center = std::round(unbinned(unknown ? middle : axis.center) * 100) / 100;
    if (unknown)
        warn("{}: the rotation axis was not found, so the detector's middle is used; give it with --center", name_);
    else if (axis.centerUncertainty > 0.5)
        warn("{}: the rotation axis at column {:.2f} is uncertain by about {:.1f}; if edges look doubled, give it with "
             "--center",
             name_, *options_.center, axis.centerUncertainty * bin);
    else
        assume("rotation axis at column {:.2f}", *options_.center);
}

void Sinograms::resolve(const Journal* journal, const Workforce& workforce) {
    if (workforce.leads() && (!options_.center || !options_.tilt || wantsCurve_))
        findAxis();
    if (workforce.leads() && journal != nullptr) {
        options_.center = journal->settle("center", *options_.center);
        options_.tilt = journal->settle("tilt", *options_.tilt);
    }
    const auto axis = workforce.fromLeader<double>({options_.center.value_or(0), options_.tilt.value_or(0)});
    options_.center = axis[0];
    options_.tilt = axis[1];
    build();
    options_.size = volume_[1];
    if (halfAcquisition_)
        assume("{}: a full turn with the axis this far from the middle is a half-acquisition, so its halves are joined",
               name_);
}

void Sinograms::build() {
    const std::vector<double> angles = cleaner_.angles();
    const Index rows = cleaner_.shape()[1];
    const Index columns = cleaner_.shape()[2];
    const double pitch = options_.pixelSize.value_or(1) * options_.bin;
    center_ = options_.center ? binned(*options_.center, options_.bin) : (columns - 1) / 2.0;
    halfAcquisition_ = isHalfAcquisition(angles, columns, center_);
    const double offset = halfAcquisition_ ? 2 * center_ - (columns - 1) : 0;
    const auto widening = static_cast<Index>(std::ceil(std::abs(offset)));
    const Index size = size_.value_or(columns + widening);
    volume_ = {rows, size, size};

    if (!options_.sourceOrigin) {
        before_ = filtered_ && offset < 0 ? widening : 0;
        after_ = filtered_ && offset > 0 ? widening : 0;
        geometry_ = ParallelBeam(angles, before_ + columns + after_, {pitch, center_ + before_});
    } else if (rows == 1) {
        geometry_ = FanBeam(angles, columns, {pitch, center_, *options_.sourceOrigin, *options_.sourceDetector});
    } else {
        geometry_ = ConeBeam(angles, rows, columns,
                             {pitch, center_, centerRow(), turnsFrames() ? 0 : options_.tilt.value_or(0),
                              *options_.sourceOrigin, *options_.sourceDetector});
    }
}

double Sinograms::sliceSpacing() const {
    return slab({0, 1}, "cpu").projector.domain().spacing()[0];
}

Slab Sinograms::slab(Range slices, const std::string& device) const {
    return slabOf(geometry_, volume_, slices, {voxelSize_, device});
}

bool Sinograms::turnsFrames() const {
    // A cone's projector follows a tilt exactly, but its FDK would turn the frames with more blur.
    return (!options_.sourceOrigin || (filtered_ && cleaner_.shape()[1] > 1)) && options_.tilt.value_or(0) != 0;
}

Range Sinograms::rowsBehind(Range rows) const {
    if (!turnsFrames())
        return rows;
    const Index height = cleaner_.shape()[1];
    std::vector<double> corners;
    for (const Index row : {rows.begin, rows.end - 1})
        for (const double across : {-center_, cleaner_.shape()[2] - 1 - center_})
            corners.push_back(centerRow() + (row - centerRow()) * std::cos(*options_.tilt) -
                              across * std::sin(*options_.tilt));
    const auto [top, bottom] = std::ranges::minmax(corners);
    return {std::clamp<Index>(std::floor(top) - 2, 0, height - 1),
            std::clamp<Index>(std::floor(bottom) + 4, 1, height)};
}

Array Sinograms::upright(const Array& frames, Index top, Range rows) const {
    const Index columns = frames.shape(2);
    const double cosine = std::cos(*options_.tilt);
    const double sine = std::sin(*options_.tilt);
    const double middle = centerRow();
    Array result({frames.shape(0), rows.size(), columns});
    struct Taps {
        std::array<Index, 4> rows, columns;
        std::array<float, 4> down, across;
    };
    std::vector<Taps> taps(columns);
    for (Index row = rows.begin; row < rows.end; ++row) {
        throwIfInterrupted();
        for (Index i = 0; i < columns; ++i) {
            const double x = center_ + (i - center_) * cosine + (row - middle) * sine;
            const double y = middle - (i - center_) * sine + (row - middle) * cosine;
            taps[i].across = cubicWeights(static_cast<float>(x - std::floor(x)));
            taps[i].down = cubicWeights(static_cast<float>(y - std::floor(y)));
            for (Index k = 0; k < 4; ++k) {
                taps[i].columns[k] = std::clamp<Index>(std::floor(x) - 1 + k, 0, columns - 1);
                taps[i].rows[k] = std::clamp<Index>(std::floor(y) - 1 + k - top, 0, frames.shape(1) - 1) * columns;
            }
        }
        parallelFor(frames.shape(0), [&](Range views) {
            for (Index view = views.begin; view < views.end; ++view) {
                const float* frame = &frames(view, 0, 0);
                for (float* to = &result(view, row - rows.begin, 0); const Taps& at : taps) {
                    float sum = 0;
                    for (Index j = 0; j < 4; ++j)
                        for (Index k = 0; k < 4; ++k)
                            sum += at.down[j] * at.across[k] * frame[at.rows[j] + at.columns[k]];
                    *to++ = sum;
                }
            }
        });
    }
    return result;
}

Array Sinograms::weighted(const Array& lines) const {
    // A ray and its opposite have weights that add up to 2, and that fade out smoothly towards the near edge.
    const Index columns = lines.shape(2);
    const double overlap = std::max(std::min(center_, columns - 1 - center_), 0.5);
    const double fade = std::min(overlap, std::max(overlap / 4, 32.0));
    std::vector<float> weights(columns);
    for (Index x = 0; x < columns; ++x) {
        const double outward = (x - center_) * (before_ > 0 ? 1 : -1);
        const double part = std::clamp((std::abs(outward) - overlap + fade) / fade, 0.0, 1.0);
        weights[x] = static_cast<float>(1 + std::copysign(std::pow(std::sin(pi / 2 * part), 2), outward));
    }
    const Index width = before_ + columns + after_;
    Array result({lines.shape(0), lines.shape(1), width});
    for (Index row = 0; row < lines.shape(0) * lines.shape(1); ++row)
        std::transform(weights.begin(), weights.end(), &lines[row * columns], &result[row * width + before_],
                       std::multiplies());
    return result;
}

Array Sinograms::lines(Cleaner::Raw raw, Range rows) {
    Array values = cleaner_.clean(std::move(raw));
    if (turnsFrames())
        values = upright(values, rowsBehind(rows).begin, rows);
    return before_ + after_ > 0 ? weighted(values) : std::move(values);
}

double Sinograms::surveyBytes() const {
    const Shape& shape = cleaner_.shape();
    const auto [rows, step] = cleaner_.sampleRows();
    const double sample = cleaner_.rawBytes(ceilDiv(rows.size(), step)) / (options_.bin * options_.bin);
    if (options_.center && options_.tilt && !wantsCurve_)
        return 1.5 * sample;
    // A fan is rebinned twice, and the tilt is fitted to whole frames, each with a calibration.
    const double frames =
        options_.tilt == 0
            ? 0
            : 4.0 * (40 * detector_[1] * detector_[2] + std::min<Index>(96 * shape[1] * shape[2], 1 << 23));
    return std::max((options_.sourceOrigin ? 3.5 : 2) * sample + cleaner_.cleaningBytes(1), frames);
}

Sinograms::Bytes Sinograms::bytes(Range rows) const {
    const Index read = rowsBehind(rows).size();
    const double lines = 4.0 * cleaner_.shape()[0] * rows.size() * (before_ + cleaner_.shape()[2] + after_);
    return {cleaner_.rawBytes(read), cleaner_.cleaningBytes(read) + (turnsFrames() || before_ + after_ > 0 ? lines : 0),
            lines};
}

} // namespace elsa::detail
