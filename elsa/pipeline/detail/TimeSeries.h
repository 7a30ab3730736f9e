#pragma once

#include "elsa/pipeline/detail/Assembly.h"

#include <map>
#include <mutex>

namespace elsa::detail {

/// The views of each time; none unless the options or the file make the scan a time series.
std::vector<Range> timesOf(const Scan& scan, const ScanOptions& options);

/// One time after the other. It surveys each when that is needed, and keeps only the last few.
class TimeSeries : public Assembly {
public:
    /// `lead` is the middle time, and a method reads those within `reach` too.
    TimeSeries(Index count, SlabSource lead, Index reach, std::function<SlabSource(Index)> survey);

    /// With the other times that the method reads.
    SlabSource at(Index time) const;

    Shape shape() const override;
    Index firstSlice() const override { return lead_->slices.begin; }
    Index times() const override { return count_; }
    SlabWork fetch(Range slices, const Prepared& method, Index halo, Uplink* link) const override;

private:
    Index count_, reach_;
    std::shared_ptr<const SlabSource> lead_;
    std::function<SlabSource(Index)> survey_;
    mutable std::mutex mutex_;
    mutable std::map<Index, std::shared_ptr<const SlabSource>> kept_;
};

} // namespace elsa::detail
