#include "elsa/core/detail/Memory.h"
#include "elsa/projectors/detail/DeviceMaps.h"
#include "elsa/projectors/detail/RampFilter.h"
#include "elsa/projectors/detail/RayKernels.h"

#include <optional>

namespace elsa::detail {
namespace {

class ParallelMap : public DeviceMap {
public:
    ParallelMap(const Place& place, ParallelRays rays, const RampFilter* filter)
        : place_(place), rays_(std::move(rays)) {
        const auto f = [](double value) { return static_cast<float>(value); };
        const Index margin = filter != nullptr ? filter->margin() : 0;
        std::vector<FloatView> views;
        views.reserve(rays_.views.size());
        for (const ParallelView& view : rays_.views)
            views.push_back({f(view.origin + margin), f(view.dx), f(view.dy), f(view.width), f(view.height)});
        views_ = place.table(views);
        rays_.columns += 2 * margin;
        if (filter != nullptr)
            ramp_.emplace(place, *filter);
    }

    void toVolume(const float* lines, float* volume, Index slices) const override {
        const RaySlab slab = slabOf(slices);
        DataContainer<float> filtered = roomToFilter(slices);
        if (ramp_)
            ramp_->apply(lines, filtered.data(), slab.viewCount * slices, false);
        place_.each(InTeams<SumViews>{{slab, ramp_ ? filtered.data() : lines, volume}},
                    SumViews::Voxel::teams(slab.width, slab.height, slices));
    }

    void toLines(const float* volume, float* lines, Index slices) const override {
        const RaySlab slab = slabOf(slices);
        DataContainer<float> filtered = roomToFilter(slices);
        place_.each(SumRays{slab, volume, ramp_ ? filtered.data() : lines},
                    slab.groups() * slab.viewCount * slab.columns);
        if (ramp_)
            ramp_->apply(filtered.data(), lines, slab.viewCount * slices, true);
    }

private:
    RaySlab slabOf(Index slices) const {
        const auto n = [](Index value) { return static_cast<int>(value); };
        return {views_.get(), n(std::ssize(rays_.views)), n(slices), n(rays_.height), n(rays_.width), n(rays_.columns)};
    }

    DataContainer<float> roomToFilter(Index slices) const {
        return ramp_ ? place_.room({std::ssize(rays_.views), slices, rays_.columns}) : DataContainer<float>();
    }

    Place place_;
    ParallelRays rays_;
    std::shared_ptr<const FloatView> views_;
    std::optional<DeviceRamp> ramp_;
};

} // namespace

std::unique_ptr<DeviceMap> parallelMap(const Place& place, ParallelRays rays, const RampFilter* filter) {
    return std::make_unique<ParallelMap>(place, std::move(rays), filter);
}

DeviceRamp::DeviceRamp(const Place& place, const RampFilter& filter)
    : place_(place), columns_(filter.extended() - 2 * filter.margin()), margin_(filter.margin()),
      length_(filter.fft().length()), response_(place.table(filter.response())) {}

void DeviceRamp::apply(const float* from, float* to, Index count, bool transposed) const {
    const Index atOnce = std::clamp<Index>((1 << 24) / length_, 1, ceilDiv(count, 2));
    DataContainer<float> packed = place_.room({atOnce, length_, 2});
    for (Index first = 0; first < count; first += 2 * atOnce) {
        const PackedRows narrow{std::min(2 * atOnce, count - first), columns_, margin_, length_, packed.data()};
        const PackedRows wide{narrow.count, columns_ + 2 * margin_, 0, length_, packed.data()};
        const PackedRows& in = transposed ? wide : narrow;
        const PackedRows& out = transposed ? narrow : wide;
        const Transforms transforms{length_, ceilDiv(narrow.count, 2)};
        place_.each(PackRows{in, from + first * in.columns}, 2 * length_ * transforms.count);
        place_.transform(packed.data(), transforms, false);
        place_.each(ApplyResponse{packed.data(), response_.get(), length_}, 2 * length_ * transforms.count);
        place_.transform(packed.data(), transforms, true);
        place_.each(UnpackRows{out, to + first * out.columns}, out.count * out.columns);
    }
}

} // namespace elsa::detail
