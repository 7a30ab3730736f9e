#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/projectors/detail/DeviceMaps.h"
#include "elsa/projectors/detail/Feldkamp.h"
#include "elsa/projectors/detail/FeldkampKernels.h"

namespace elsa::detail {
namespace {

/// The taps of one frame by real pixel, without the redundancy.
struct TransposedFrame {
    TransposedFrame(FrameTaps frames, const std::vector<UprightPixel>& pixels)
        : starts(frames.rows * frames.columns + 2) {
        const std::vector<float> ones(frames.width, 1);
        std::tie(frames.pixels, frames.redundancy) = std::pair{pixels.data(), ones.data()};
        const auto forEachTap = [&](const auto& visit) {
            for (int row = 0; row < frames.rows; ++row)
                for (int column = 0; column < frames.width; ++column)
                    frames.forEachTap(0, row, column, [&](Index pixel, float weight) {
                        visit(pixel, GatherUpright::Tap{row, column, weight});
                    });
        };
        forEachTap([&](Index pixel, const auto& /*tap*/) { ++starts[pixel + 2]; });
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        taps.resize(starts.back());
        forEachTap([&](Index pixel, const auto& tap) { taps[starts[pixel + 1]++] = tap; });
    }

    std::vector<Index> starts;
    std::vector<GatherUpright::Tap> taps;
};

class FeldkampMap : public DeviceMap {
public:
    FeldkampMap(const Place& place, const FeldkampPlan& plan)
        : place_(place), frames_(plan.job().frames), ramp_(place, plan.filter()),
          hostPixels_(frames_.pixels, frames_.pixels + frames_.rows * frames_.width), pixels_(place.table(hostPixels_)),
          redundancy_(place.table(std::span(frames_.redundancy, plan.job().voxels.viewCount * frames_.width))) {
        const VoxelTaps& taps = plan.job().voxels;
        std::vector<FloatFeldkampView> views(taps.viewCount);
        for (Index i = 0; i < taps.viewCount; ++i) {
            std::ranges::copy(taps.views[i].lateral, views[i].lateral);
            std::ranges::copy(taps.views[i].depth, views[i].depth);
            std::ranges::copy(taps.views[i].height, views[i].height);
        }
        views_ = place.table(views);
        const auto n = [](Index value) { return static_cast<int>(value); };
        const auto f = [](double value) { return static_cast<float>(value); };
        const auto [width, height, depth] = taps.grid.size;
        voxels_ = {views_.get(), n(taps.viewCount), n(taps.rows),      n(taps.columns), n(width),     n(height),
                   n(depth),     f(taps.center),    f(taps.centerRow), f(taps.bottom),  f(taps.rise), taps.stack};
        frames_.pixels = pixels_.get();
    }

    void toVolume(const float* lines, float* volume, Index /*slices*/) const override {
        place_.each(Fill<float>{volume, 0}, Index{voxels_.width} * voxels_.height * voxels_.depth);
        forEachPart([&](const Part& part) {
            const Index rows = part.voxels.viewCount * frames_.rows;
            place_.each(WeighFrames{part.frames, lines + part.first * frame(), part.upright}, rows * frames_.width);
            ramp_.apply(part.upright, part.filtered, rows, false);
            place_.each(InTeams<AddFrames>{{part.voxels, part.filtered, volume}},
                        AddFrames::Voxel::teams(voxels_.width, voxels_.height, voxels_.depth));
        });
    }

    void toLines(const float* volume, float* lines, Index /*slices*/) const override {
        const TransposedFrame transposed(frames_, hostPixels_);
        const auto starts = place_.table(transposed.starts);
        const auto taps = place_.table(transposed.taps);
        forEachPart([&](const Part& part) {
            const Index rows = part.voxels.viewCount * frames_.rows;
            place_.each(GatherVoxels{part.voxels, volume, part.filtered}, rows * voxels_.columns);
            ramp_.apply(part.filtered, part.upright, rows, true);
            place_.each(
                GatherUpright{part.frames, starts.get(), taps.get(), part.upright, lines + part.first * frame()},
                rows * frames_.columns);
        });
    }

private:
    /// Some views from the `first` on, with room for their frames.
    struct Part {
        Index first;
        FrameTaps frames;
        FloatVoxelTaps voxels;
        float* upright;
        float* filtered;
    };

    Index frame() const { return frames_.rows * frames_.columns; }

    void forEachPart(const std::function<void(const Part&)>& work) const {
        const Index views = voxels_.viewCount;
        const Index atOnce = std::min(std::clamp<Index>((1 << 26) / (frames_.rows * voxels_.columns), 1, 64), views);
        DataContainer<float> upright = place_.room({atOnce, frames_.rows, frames_.width});
        DataContainer<float> filtered = place_.room({atOnce, frames_.rows, Index{voxels_.columns}});
        for (Part part{0, frames_, voxels_, upright.data(), filtered.data()}; part.first < views;
             part.first += atOnce) {
            throwIfInterrupted();
            part.frames.redundancy = redundancy_.get() + part.first * frames_.width;
            part.voxels.views = views_.get() + part.first;
            part.voxels.viewCount = static_cast<int>(std::min(atOnce, views - part.first));
            work(part);
        }
    }

    Place place_;
    FrameTaps frames_;
    FloatVoxelTaps voxels_{};
    DeviceRamp ramp_;
    std::vector<UprightPixel> hostPixels_;
    std::shared_ptr<const UprightPixel> pixels_;
    std::shared_ptr<const float> redundancy_;
    std::shared_ptr<const FloatFeldkampView> views_;
};

} // namespace

std::unique_ptr<DeviceMap> feldkampMap(const Place& place, const FeldkampPlan& plan) {
    return std::make_unique<FeldkampMap>(place, plan);
}

} // namespace elsa::detail
