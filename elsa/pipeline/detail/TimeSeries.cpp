#include "elsa/pipeline/detail/TimeSeries.h"

#include "elsa/core/detail/Assumptions.h"
#include "elsa/geometry/detail/Angles.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

/// Until the angles start again or turn back; if they go on rising, a full turn.
Index viewsPerTime(const Scan& scan, Range views) {
    const double* angles = &scan.angles()[views.begin];
    const double way = std::copysign(1.0, angles[std::min<Index>(2, views.size() - 1)] - angles[0]);
    for (Index i = 3; i < views.size(); ++i)
        if (way * (angles[i] - angles[i - 1]) < 0 && way * (angles[i - 1] - angles[0]) > 0.5)
            return i - (i > 3 && angles[i - 1] == angles[i - 2] ? 1 : 0);
    const double step = way * (angles[views.size() - 1] - angles[0]) / std::max<double>(views.size() - 1, 1);
    const double halves = step * views.size() / pi;
    // A parallel beam needs only half a turn, which an odd number of them shows to be meant.
    const bool half = !scan.parts().sourceOrigin && std::abs(std::remainder(halves + 1, 2)) < 0.05;
    if (!(halves > (half ? 2.9 : 3.9)))
        fail("{}: --time-series auto finds no two turns in its angles; give the number of views for each time",
             scan.name());
    return std::lround((half ? pi : 2 * pi) / step);
}

} // namespace

std::vector<Range> timesOf(const Scan& scan, const ScanOptions& options) {
    const ScanParts& parts = scan.parts();
    if (!options.timeSeries && (parts.times == 1 || options.averageTurns || options.viewRange))
        return {};
    if (options.averageTurns)
        fail("--time-series excludes --average-turns");
    if (!parts.following.empty())
        fail("{}: is a connected scan, which cannot be a time series too", scan.name());
    Range views = options.viewRange.value_or(Range{0, toEnd});
    views.end = views.end == toEnd ? scan.shape()[0] : views.end;
    if (views.begin < 0 || views.size() < 2 || views.end > scan.shape()[0])
        fail("{}: --view-range {}:{} must choose some of its {} views", scan.name(), views.begin, views.end,
             scan.shape()[0]);
    const Index given = options.timeSeries.value_or(0);
    const Index each = given != 0 ? given : parts.times > 1 ? scan.shape()[0] / parts.times : viewsPerTime(scan, views);
    requireWithin(scan.name() + ": the views for each time of --time-series", each, 2, views.size());
    std::vector<Range> times;
    for (Index first = views.begin; first + each <= views.end; first += each)
        times.push_back({first, first + each});
    if (given == 0)
        assume("{}: is a series of {} times with {} views each (--time-series)", scan.name(), times.size(), each);
    if (times.back().end < views.end)
        warn("{}: its last {} views make no whole time, and are left out", scan.name(), views.end - times.back().end);
    return times;
}

TimeSeries::TimeSeries(Index count, SlabSource lead, Index reach, std::function<SlabSource(Index)> survey)
    : count_(count), reach_(reach), lead_(std::make_shared<SlabSource>(std::move(lead))), survey_(std::move(survey)) {}

SlabSource TimeSeries::at(Index time) const {
    const std::scoped_lock lock(mutex_);
    std::erase_if(kept_, [&](const auto& entry) { return std::abs(entry.first - time) > reach_ + 1; });
    const auto one = [&](Index which) {
        auto& source = kept_[which];
        return source = source ? source : which == count_ / 2 ? lead_ : std::make_shared<SlabSource>(survey_(which));
    };
    SlabSource own = *one(time);
    for (Index other = std::max<Index>(time - reach_, 0); other <= std::min(time + reach_, count_ - 1); ++other)
        if (other != time)
            own.otherTimes.emplace_back(other - time, one(other));
    return own;
}

Shape TimeSeries::shape() const {
    Shape all = lead_->shape();
    all[0] *= count_;
    return all;
}

SlabWork TimeSeries::fetch(Range slices, const Prepared& method, Index halo, Uplink* /*link*/) const {
    return [=, this, &method](const Worker& worker, const std::string& device, Tally& tally) {
        const Index depth = lead_->slices.size(), first = slices.begin % depth;
        const SlabSource source = at(slices.begin / depth);
        return plainAssembly(source)->fetch({first, first + slices.size()}, method, halo, nullptr)(worker, device,
                                                                                                   tally);
    };
}

} // namespace elsa::detail
