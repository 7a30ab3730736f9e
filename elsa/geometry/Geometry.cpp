#include "elsa/geometry/Geometry.h"

#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Vectors.h"

#include <algorithm>

namespace elsa {
namespace {

using namespace detail;

double requireLength(std::string_view what, double value) {
    return requireWithin(what, value, 1e-12, 1e12);
}

/// A flat detector that faces the beam. The beam's middle ray meets it in `center` and `centerRow`.
struct Mount {
    Index rows, columns;
    double width, height, center, centerRow, tilt;

    ViewVectors at(const Vector3& source, const Vector3& hit, const Vector3& right, const Vector3& up) const {
        const Vector3 column = step(times(width * std::cos(tilt), right), width * std::sin(tilt), up);
        const Vector3 row = step(times(height * std::cos(tilt), up), -height * std::sin(tilt), right);
        return {source, step(step(hit, (columns - 1) / 2.0 - center, column), (rows - 1) / 2.0 - centerRow, row),
                column, row};
    }
};

std::vector<double> evenAngles(double span, Index views) {
    std::vector<double> angles(static_cast<Index>(requireWithin("the number of views", views, 1, 1e8)));
    for (Index view = 0; view < views; ++view)
        angles[view] = span * view / views;
    return angles;
}

} // namespace

CircularBeam::CircularBeam(const char* owner, std::vector<double> angles, Index columns, double pixelSize,
                           std::optional<double> center)
    : angles_(std::move(angles)), columns_(columns), pixelSize_(pixelSize),
      center_(center.value_or((static_cast<double>(columns) - 1) / 2)) {
    requireAngles(angles_, owner);
    requireWithin("the number of detector columns", columns, 1, maxLength);
    requireLength("the pixel size", pixelSize_);
    requireWithin("the centre", center_, -maxLength, maxLength);
}

ParallelBeam::ParallelBeam(std::vector<double> angles, Index columns, const ParallelBeamOptions& options)
    : CircularBeam("ParallelBeam", std::move(angles), columns, options.pixelSize, options.center) {}

DivergentBeam::DivergentBeam(const char* owner, std::vector<double> angles, Index columns, double pixelSize,
                             std::optional<double> center, double sourceOrigin, double sourceDetector)
    : CircularBeam(owner, std::move(angles), columns, pixelSize, center),
      sourceOrigin_(requireLength("the distance from source to origin", sourceOrigin)),
      sourceDetector_(requireLength("the distance from source to detector", sourceDetector)) {
    if (sourceDetector < sourceOrigin)
        fail("{}: the detector stands before the axis: it is {:g} from the source, and the axis {:g}; both distances "
             "count from the source",
             owner, sourceDetector, sourceOrigin);
}

FanBeam::FanBeam(std::vector<double> angles, Index columns, const FanBeamOptions& options)
    : DivergentBeam("FanBeam", std::move(angles), columns, options.pixelSize, options.center, options.sourceOrigin,
                    options.sourceDetector) {}

ConeBeam::ConeBeam(std::vector<double> angles, Index rows, Index columns, const ConeBeamOptions& options)
    : DivergentBeam("ConeBeam", std::move(angles), columns, options.pixelSize, options.center, options.sourceOrigin,
                    options.sourceDetector),
      rows_(rows), centerRow_(options.centerRow.value_or((static_cast<double>(rows) - 1) / 2)), tilt_(options.tilt),
      pixelHeight_(requireLength("the pixel height", options.pixelHeight.value_or(options.pixelSize))) {
    requireWithin("the number of detector rows", rows, 1, maxLength);
    requireWithin("the centre row", centerRow_, -maxLength, maxLength);
    requireWithin("the tilt, in radians,", tilt_, -pi / 4, pi / 4);
}

ConeBeamOptions ConeBeam::options() const {
    return {pixelSize(), center(), centerRow_, tilt_, sourceOrigin(), sourceDetector(), pixelHeight_};
}

VectorBeam::VectorBeam(std::vector<ViewVectors> vectors, Index rows, Index columns, Rays rays)
    : vectors_(std::move(vectors)), rows_(rows), columns_(columns), rays_(rays) {
    requireWithin("the number of views", vectors_.size(), 1, 1e8);
    requireWithin("the number of detector rows", rows, 1, maxLength);
    requireWithin("the number of detector columns", columns, 1, maxLength);
    for (Index view = 0; view < views(); ++view) {
        const auto& [source, detector, column, row] = vectors_[view];
        for (const Vector3& vector : {source, detector, column, row})
            if (!(lengthOf(vector) < 1e20))
                fail("VectorBeam: the vectors of view {} are not finite", view);
        const Vector3 normal = cross(column, row);
        const Vector3 along = rays == Rays::Parallel ? source : step(detector, -1, source);
        if (lengthOf(normal) <= 1e-6 * lengthOf(column) * lengthOf(row) + 1e-30)
            fail("VectorBeam: in view {} the steps to the next column and row span no plane", view);
        if (std::abs(inner(along, normal)) <= 1e-6 * lengthOf(along) * lengthOf(normal))
            fail("VectorBeam: in view {} the rays do not cross the detector", view);
    }
}

VectorBeam VectorBeam::helical(const ConeBeam& beam, double pitch) {
    requireWithin("the pitch", pitch, -1e12, 1e12);
    const Mount mount{beam.rows(),   beam.columns(),   beam.pixelSize(), beam.pixelHeight(),
                      beam.center(), beam.centerRow(), beam.tilt()};
    const auto [first, last] = std::ranges::minmax(beam.angles());
    std::vector<ViewVectors> vectors;
    for (const double angle : beam.angles()) {
        const Vector3 ahead{-std::sin(angle), std::cos(angle), 0};
        const Vector3 source =
            step({0, 0, pitch * (angle - (first + last) / 2) / (2 * pi)}, -beam.sourceOrigin(), ahead);
        vectors.push_back(
            mount.at(source, step(source, beam.sourceDetector(), ahead), {ahead[1], -ahead[0], 0}, {0, 0, 1}));
    }
    return {std::move(vectors), beam.rows(), beam.columns()};
}

VectorBeam VectorBeam::laminography(const ParallelBeam& beam, Index rows, const LaminographyOptions& options) {
    const double slant = requireWithin("the inclination, in radians,", options.inclination, -pi / 2, pi / 2);
    const Mount mount{rows,
                      beam.columns(),
                      beam.pixelSize(),
                      beam.pixelSize(),
                      beam.center(),
                      (static_cast<double>(rows) - 1) / 2,
                      requireWithin("the tilt, in radians,", options.tilt, -pi / 4, pi / 4)};
    std::vector<ViewVectors> vectors;
    for (const double angle : beam.angles()) {
        const Vector3 right{std::cos(angle), std::sin(angle), 0};
        const Vector3 ahead = step({0, 0, std::sin(slant)}, std::cos(slant), {-right[1], right[0], 0});
        vectors.push_back(mount.at(ahead, {}, right, cross(right, ahead)));
    }
    return {std::move(vectors), rows, beam.columns(), Rays::Parallel};
}

std::vector<double> halfTurn(Index views) {
    return evenAngles(pi, views);
}

std::vector<double> fullTurn(Index views) {
    return evenAngles(2 * pi, views);
}

} // namespace elsa
