#pragma once

#include "elsa/methods/detail/Methods.h"
#include "elsa/preprocess/detail/Uplink.h"

namespace elsa::detail {

/// Makes a slab whose files have been read. `device` is for the projectors. It is called once.
using SlabWork = std::function<SlabResult(const Worker&, const std::string& device, Tally&)>;

/// How the output's slices come from those of a scan, or of its parts.
class Assembly {
public:
    virtual ~Assembly() = default;

    /// (slice, y, x) of the output, with the slices of all times, and the number of its first slice in the whole
    /// volume.
    virtual Shape shape() const = 0;
    virtual Index firstSlice() const = 0;

    /// 0 unless it is a time series.
    virtual Index times() const { return 0; }

    /// Slices count within the output, and lie within one time. The result refers to `method`. If there is a
    /// link to the device, the counts may set out on it.
    virtual SlabWork fetch(Range slices, const Prepared& method, Index halo, Uplink* link) const = 0;
};

/// Of one scan. It refers to `source`.
std::unique_ptr<Assembly> plainAssembly(const SlabSource& source);

/// Cuts what the options choose out of slices of this size, and masks it.
std::unique_ptr<Assembly> framed(std::unique_ptr<Assembly> whole, const GeometryOptions& options, Index size);

/// Sets all outside the circle that fits slices of this size to `value`. The volume is that box of them.
void maskOut(DataContainer<float>& volume, const Box& box, Index height, Index width, float value = 0);

/// Surveys another scan like the first, under a name of its own.
using Surveyor = std::function<SlabSource(const Scan&, const std::string& name)>;

/// The part of a connected scan that the method learns from, or else the scan.
const Scan& leadingPart(const Scan& scan);

struct Joining {
    std::optional<Range> sliceRange;
    /// Whether parts that do not match are joined anyway.
    bool force;
    Surveyor survey;
    Settle settle;
};

/// The parts of a connected scan, registered and blended along the axis. `lead` is that of the leading part, whole.
std::unique_ptr<Assembly> connectedAssembly(const Scan& scan, const SlabSource& lead, const Joining& joining);

} // namespace elsa::detail
