#pragma once

#include "elsa/core/LinearOperator.h"
#include "elsa/geometry/ParallelBeam.h"

namespace elsa {

struct ProjectorOptions {
    /// By default the detector's pixel size.
    std::optional<double> voxelSize = {};
    /// "auto", "cpu" or "cuda". Arrays are the host's either way.
    std::string device = "auto";
};

/// Line integrals through a volume, by Joseph's method. `applyAdjoint` is its exact transpose.
class Projector : public LinearOperator<float> {
public:
    /// A slice (y, x) gives (view, column), and a volume (z, y, x) gives (view, row, column).
    Projector(const Geometry& geometry, const Shape& shape, const ProjectorOptions& options = {});

    const Geometry& geometry() const { return geometry_; }
    double voxelSize() const { return domain().spacing().back(); }

    /// The one that runs it.
    const std::string& device() const { return device_; }

protected:
    void applyImpl(const DataContainer<float>& x, DataContainer<float>& result) const override;
    void applyAdjointImpl(const DataContainer<float>& y, DataContainer<float>& result) const override;

private:
    Geometry geometry_;
    std::string device_;
};

} // namespace elsa
