#pragma once

#include "elsa/io/Volume.h"
#include "elsa/learned/detail/VolumeTiling.h"
#include "elsa/pipeline/detail/Assembly.h"

namespace elsa::detail {

/// What a model makes of a volume. It needs no method.
class ModelAssembly : public Assembly {
public:
    /// There is a copy of the model for each device. A worker may hold `bytes`.
    ModelAssembly(Volume volume, const Request& request, const std::vector<std::string>& devices, double bytes);

    Shape shape() const override { return volume_.slices.shape(); }
    Index firstSlice() const override { return 0; }
    Index times() const override { return volume_.times; }
    SlabWork fetch(Range slices, const Prepared& method, Index halo, Uplink* link) const override;

    /// 0 unless it gives labels.
    Index classes() const { return classes_; }
    /// Whether it is a denoiser that elsa has trained, which keeps the volume's unit.
    bool denoises() const { return !tiling_; }
    std::string device() const { return networks_[0].device(); }
    /// What a worker holds for a slab.
    double bytes(Index thickness) const;

private:
    SlabResult labelled(const DataContainer<float>& outputs) const;
    Index depth() const { return shape()[0] / std::max<Index>(times(), 1); }

    Volume volume_;
    bool mask_;
    mutable std::vector<ml::Model<float>> networks_;
    std::optional<VolumeTiling> tiling_;
    Index classes_ = 0;
    /// Above which a single output means the class 1.
    float threshold_ = 0;
};

} // namespace elsa::detail
