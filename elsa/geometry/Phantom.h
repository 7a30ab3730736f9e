#pragma once

#include "elsa/core/DataContainer.h"
#include "elsa/geometry/Geometry.h"

#include <array>

namespace elsa {

struct Ellipsoid {
    /// Added to the attenuation inside it.
    double value = 1;
    /// (x, y, z), from the middle of the volume.
    std::array<double, 3> center = {};
    std::array<double, 3> radii = {1, 1, 1};
    /// About z, from x towards y, in radians.
    double angle = 0;
};

/// An object whose projections are known exactly. Its lengths are in the unit of the pixel size.
class Phantom {
public:
    explicit Phantom(std::vector<Ellipsoid> parts);

    /// The head of Shepp and Logan in 3D, with Toft's higher contrast, in a cube of this width.
    static Phantom sheppLogan(double width);
    /// A cylinder of attenuation 1 with spherical holes, in a box of this width and height.
    static Phantom foam(double width, double height, std::uint64_t seed = 0);

    /// About 50 ellipses of either sign within a disc of this width, drawn as by Adler and Öktem (2018). They are the
    /// same in every slice.
    static Phantom ellipses(double width, std::uint64_t seed = 0);

    const std::vector<Ellipsoid>& parts() const { return parts_; }

    /// (z, y, x) or (y, x). Each voxel is the mean of 4 x 4 points in its middle plane.
    DataContainer<float> sample(const Shape& shape, double voxelSize = 1) const;
    /// (view, row, column). Each value is the mean of the exact line integrals across its pixel's width: of all in a
    /// `ParallelBeam`, and else of four. Parallel and fan beam get `rows` rows, a default voxel apart, or else one.
    DataContainer<float> project(const Geometry& geometry, std::optional<Index> rows = {}) const;

private:
    std::vector<Ellipsoid> parts_;
};

/// What a detector counts behind these line integrals, if `photons` reach each pixel without the object.
DataContainer<float> poissonCounts(const DataContainer<float>& lineIntegrals, double photons, std::uint64_t seed = 0);

} // namespace elsa
