#pragma once

// x grows with the image's column, y towards its row 0 and z with the slice, all from the middle of the volume. The
// object turns about z. Angles are in radians, in any order and spacing, and all lengths have one unit.

#include "elsa/core/Shape.h"

#include <array>
#include <optional>
#include <variant>
#include <vector>

namespace elsa {

/// What the geometries that turn on a circle share.
class CircularBeam {
public:
    const std::vector<double>& angles() const { return angles_; }
    Index views() const { return static_cast<Index>(angles_.size()); }
    Index columns() const { return columns_; }
    double pixelSize() const { return pixelSize_; }
    double center() const { return center_; }

    bool operator==(const CircularBeam&) const = default;

protected:
    CircularBeam(const char* owner, std::vector<double> angles, Index columns, double pixelSize,
                 std::optional<double> center);

private:
    std::vector<double> angles_;
    Index columns_;
    double pixelSize_;
    double center_;
};

struct ParallelBeamOptions {
    double pixelSize = 1;
    /// The detector column of the rotation axis, from 0. By default (columns - 1) / 2.
    std::optional<double> center = {};
};

/// The point (x, y) lands in the column center + (x cos θ + y sin θ) / pixelSize. Slice z is detector row z.
class ParallelBeam : public CircularBeam {
public:
    ParallelBeam(std::vector<double> angles, Index columns, const ParallelBeamOptions& options = {});

    bool operator==(const ParallelBeam&) const = default;
};

/// What fan and cone beam share. The source is at sourceOrigin · (sin θ, -cos θ), and the columns of the flat detector
/// run along (cos θ, sin θ).
class DivergentBeam : public CircularBeam {
public:
    double sourceOrigin() const { return sourceOrigin_; }
    double sourceDetector() const { return sourceDetector_; }
    /// Of what lies on the axis.
    double magnification() const { return sourceDetector_ / sourceOrigin_; }

    bool operator==(const DivergentBeam&) const = default;

protected:
    DivergentBeam(const char* owner, std::vector<double> angles, Index columns, double pixelSize,
                  std::optional<double> center, double sourceOrigin, double sourceDetector);

private:
    double sourceOrigin_, sourceDetector_;
};

struct FanBeamOptions {
    double pixelSize = 1;
    std::optional<double> center = {};
    /// From the source to the axis, and to the detector. Both must be given.
    double sourceOrigin = 0;
    double sourceDetector = 0;
};

/// Each slice has a fan of its own: slice z is detector row z.
class FanBeam : public DivergentBeam {
public:
    FanBeam(std::vector<double> angles, Index columns, const FanBeamOptions& options);

    bool operator==(const FanBeam&) const = default;
};

struct ConeBeamOptions {
    double pixelSize = 1;
    /// The column of the axis in the row `centerRow`, which is level with the source. By default the middle ones.
    std::optional<double> center = {};
    std::optional<double> centerRow = {};
    /// Of the detector, within its plane. A positive one moves the axis to higher columns at higher rows.
    double tilt = 0;
    double sourceOrigin = 0;
    double sourceDetector = 0;
    /// The distance between rows, by default `pixelSize`.
    std::optional<double> pixelHeight = {};
};

/// The source circles in the plane z = 0, and z grows with the detector's row.
class ConeBeam : public DivergentBeam {
public:
    ConeBeam(std::vector<double> angles, Index rows, Index columns, const ConeBeamOptions& options);

    Index rows() const { return rows_; }
    double centerRow() const { return centerRow_; }
    double tilt() const { return tilt_; }
    double pixelHeight() const { return pixelHeight_; }
    /// With every default filled in.
    ConeBeamOptions options() const;

    bool operator==(const ConeBeam&) const = default;

private:
    Index rows_;
    double centerRow_, tilt_, pixelHeight_;
};

/// (x, y, z)
using Vector3 = std::array<double, 3>;

struct ViewVectors {
    /// Where the source is or, in a parallel beam, the direction of the rays.
    Vector3 source;
    /// The middle of the detector, and the steps to the next column and the next row.
    Vector3 detector, column, row;

    bool operator==(const ViewVectors&) const = default;
};

enum class Rays { Cone, Parallel };

struct LaminographyOptions {
    /// How far the rays climb out of the plane z = 0. With 0 this is tomography.
    double inclination = 0;
    /// As for `ConeBeam`.
    double tilt = 0;
};

/// Any flat detector on any path.
class VectorBeam {
public:
    VectorBeam(std::vector<ViewVectors> vectors, Index rows, Index columns, Rays rays = Rays::Cone);

    /// Source and detector rise by `pitch` in each turn, and pass z = 0 in the middle of the angles' span.
    static VectorBeam helical(const ConeBeam& beam, double pitch);
    /// A parallel beam that meets the axis at a slant, or whose detector is tilted.
    static VectorBeam laminography(const ParallelBeam& beam, Index rows, const LaminographyOptions& options);

    const std::vector<ViewVectors>& vectors() const { return vectors_; }
    Index views() const { return static_cast<Index>(vectors_.size()); }
    Index rows() const { return rows_; }
    Index columns() const { return columns_; }
    Rays rays() const { return rays_; }

    bool operator==(const VectorBeam&) const = default;

private:
    std::vector<ViewVectors> vectors_;
    Index rows_, columns_;
    Rays rays_;
};

/// Any of the geometries.
using Geometry = std::variant<ParallelBeam, FanBeam, ConeBeam, VectorBeam>;

/// Evenly spaced over half a turn or a whole one, without its end.
std::vector<double> halfTurn(Index views);
std::vector<double> fullTurn(Index views);

} // namespace elsa
