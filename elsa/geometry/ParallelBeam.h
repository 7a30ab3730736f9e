#pragma once

#include "elsa/core/Shape.h"

#include <optional>
#include <variant>
#include <vector>

namespace elsa {

struct ParallelBeamOptions {
    double pixelSize = 1;
    /// The detector column of the rotation axis, from 0. By default (columns - 1) / 2.
    std::optional<double> center = {};
};

/// The point (x, y) lands in the column center + (x cos θ + y sin θ) / pixelSize. x grows with the image's column and
/// y towards its row 0, from the middle of the image. Slice z is detector row z.
class ParallelBeam {
public:
    /// Angles are in radians, in any order and spacing.
    ParallelBeam(std::vector<double> angles, Index columns, const ParallelBeamOptions& options = {});

    const std::vector<double>& angles() const { return angles_; }
    Index views() const { return static_cast<Index>(angles_.size()); }
    Index columns() const { return columns_; }
    double pixelSize() const { return pixelSize_; }
    double center() const { return center_; }

    bool operator==(const ParallelBeam&) const = default;

private:
    std::vector<double> angles_;
    Index columns_;
    double pixelSize_;
    double center_;
};

/// Any of the geometries.
using Geometry = std::variant<ParallelBeam>;

/// Evenly spaced over half a turn, without its end.
std::vector<double> halfTurn(Index views);

} // namespace elsa
