// FDK's back-projection. The voxels above one point of a slice land in one detector column, evenly spaced. So the
// frames are copied to pillars, and a vector holds neighbouring slices. The sums of a tile of voxels stay in the first
// cache while all views pass.

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/projectors/detail/Feldkamp.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/FeldkampKernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elsa::detail::HWY_NAMESPACE {
namespace {

#include "elsa/projectors/detail/Pillars-inl.h"
#include "elsa/projectors/detail/Stretch-inl.h"
#include "elsa/projectors/detail/Windows-inl.h"

constexpr Index tileWidth = std::max<Index>(lanes, 8);
constexpr Index tileHeight = lanes == 16 ? 4 : 8;
constexpr Index tileDepth = stretchLength;

/// Each frame has a pillar of zeros before its columns, and two after them.
Index pillarOf(const VoxelTaps& taps, Index view, Index column) {
    return view * (taps.columns + 3) + column + 1;
}

/// Where a row of a tile lands: between a column and the next, which have these weights.
struct Landings {
    HWY_ALIGN std::int32_t column[tileWidth];
    HWY_ALIGN float ofFirst[tileWidth], ofSecond[tileWidth], scale[tileWidth], height[tileWidth];
};

HWY_INLINE void findLandings(const VoxelTaps& taps, const FeldkampView& view, Index y, Index left, Landings& found) {
    for (Index i = 0; i < tileWidth; i += lanes) {
        // Voxels beyond the volume might lie behind the source.
        const Vector x = hn::Min(hn::Iota(d, i), hn::Set(d, taps.grid.size[0] - 1 - left));
        const auto at = [&](const double (&terms)[3]) HWY_ATTR {
            return hn::MulAdd(x, hn::Set(d, terms[1]), hn::Set(d, terms[0] + terms[1] * left + terms[2] * y));
        };
        const Vector scale = hn::Div(hn::Set(d, 1), at(view.depth));
        const Vector column = hn::Clamp(hn::MulAdd(at(view.lateral), scale, hn::Set(d, taps.center)), hn::Set(d, -1),
                                        hn::Set(d, taps.columns));
        const Vector weight = hn::Mul(scale, scale);
        const Vector ofSecond = hn::Mul(hn::Sub(column, hn::Floor(column)), weight);
        hn::Store(hn::ConvertInRangeTo(di, hn::Floor(column)), di, found.column + i);
        hn::Store(hn::Sub(weight, ofSecond), d, found.ofFirst + i);
        hn::Store(ofSecond, d, found.ofSecond + i);
        hn::Store(scale, d, found.scale + i);
        hn::Store(at(view.height), d, found.height + i);
    }
}

using RowSums = float[tileWidth][tileDepth];

/// Adds one view to a row of a tile that is one vector wide. `frame` is its first pillar.
template <int Vectors>
HWY_INLINE void addThroughWindows(const Pillars& pillars, const float* frame, const Landings& at, Vector start,
                                  Vector step, Index count, RowSums& sums) {
    const Index stride = pillars.stride(), length = pillars.length();
    for (Index z = 0; z < count; z += Vectors * lanes) {
        const Windows<Vectors> windows(hn::MulAdd(step, hn::Set(d, z), start), step);
        for (Index x = 0; x < lanes; ++x) {
            const float* first = frame + at.column[x] * stride;
            windows.addTo(sums[x] + z, x, {first, first + stride, at.ofFirst[x], at.ofSecond[x]}, length);
        }
    }
}

/// It does nothing, and returns false, if the slices land too far apart.
HWY_INLINE bool addThroughWindows(const Pillars& pillars, const float* frame, const Landings& at, Vector start,
                                  Vector step, Index count, RowSums& sums) {
    const auto [shortest, longest] = std::minmax({hn::GetLane(step), hn::ExtractLane(step, lanes - 1)});
    const int vectors = std::min<int>(vectorsInStep(shortest, longest), std::bit_ceil<unsigned>(ceilDiv(count, lanes)));
    if (vectors == 8)
        addThroughWindows<8>(pillars, frame, at, start, step, count, sums);
    else if (vectors == 4)
        addThroughWindows<4>(pillars, frame, at, start, step, count, sums);
    else if (vectors == 2)
        addThroughWindows<2>(pillars, frame, at, start, step, count, sums);
    else if (vectors == 1)
        addThroughWindows<1>(pillars, frame, at, start, step, count, sums);
    return vectors > 0;
}

HWY_NOINLINE void addTile(const VoxelTaps& taps, const Pillars& pillars, Range slices, Index top, Index left,
                          float* volume) {
    const auto [width, height, depth] = taps.grid.size;
    const Index lines = std::min(tileHeight, height - top);
    const Index count = slices.size();
    const Index rows = taps.rows;
    const auto centerRow = static_cast<float>(taps.centerRow);
    const auto bottom = static_cast<float>(taps.bottom + taps.rise * slices.begin);
    const auto rise = static_cast<float>(taps.rise);
    HWY_ALIGN RowSums sums[tileHeight] = {};
    const Index toNextView = pillars.stride() * pillarOf(taps, 1, -1);
    Landings at;
    Stretch stretches[tileWidth];
    for (Index view = 0; view < taps.viewCount; ++view)
        for (Index y = 0; y < lines; ++y) {
            findLandings(taps, taps.views[view], top + y, left, at);
            if (lanes == 16 && !taps.stack) {
                const float* frame = pillars[pillarOf(taps, view, 0)];
                const Vector scale = hn::Load(d, at.scale);
                const Vector start =
                    hn::MulAdd(hn::Add(hn::Load(d, at.height), hn::Set(d, bottom)), scale, hn::Set(d, centerRow));
                // The next view needs nearly the same columns. Each row of the tile asks for a part of them.
                const auto [least, most] = std::minmax(at.column[0], at.column[lanes - 1]);
                const auto row = static_cast<Index>(std::clamp<float>(hn::GetLane(start), 0, rows));
                for (Index column = least - 2 + y; column <= most + 3; column += tileHeight)
                    for (Index i = 0; i < count + 2 * lanes; i += 16)
                        __builtin_prefetch(frame + toNextView + column * pillars.stride() + row + i, 0, 2);
                if (addThroughWindows(pillars, frame, at, start, hn::Mul(scale, hn::Set(d, rise)), count, sums[y]))
                    continue;
            }
            unsigned prepared = 0;
            for (Index x = 0; x < tileWidth; ++x) {
                const float* first = pillars[pillarOf(taps, view, at.column[x])];
                const Blend blend{first, first + pillars.stride(), at.ofFirst[x], at.ofSecond[x]};
                float* sum = sums[y][x];
                const auto add = [&](Index z, Vector value)
                                     HWY_ATTR { hn::Store(hn::Add(hn::Load(d, sum + z), value), d, sum + z); };
                if (taps.stack && depth == 1) {
                    sum[0] += first[0] * blend.ofFirst + blend.second[0] * blend.ofSecond;
                } else if (taps.stack) {
                    for (Index z = 0; z < count; z += lanes)
                        add(z, blend.load(slices.begin + z));
                } else {
                    const float start = centerRow + (bottom + at.height[x]) * at.scale[x];
                    const float step = rise * at.scale[x];
                    if (Stretch::takes(step)) {
                        stretches[x].prepare(blend, rows, start, step, count);
                        prepared |= 1U << x;
                        // The next view needs nearly the same columns.
                        if (y == 0 || y + 1 == lines)
                            stretches[x].prefetch(first + toNextView);
                        continue;
                    }
                    for (Index z = 0; z < count; z += lanes)
                        add(z, sumUnderTriangles(blend, rows, start + step * z, step, 1));
                }
            }
            for (Index x = 0; x < tileWidth; ++x)
                if ((prepared >> x & 1) != 0)
                    stretches[x].addTo(sums[y][x]);
        }
    for (Index z = 0; z < count; ++z)
        for (Index y = 0; y < lines; ++y)
            for (Index x = 0; x < std::min(tileWidth, width - left); ++x)
                volume[((slices.begin + z) * height + top + y) * width + left + x] += sums[y][x][z];
}

} // namespace

void addTiles(const VoxelTaps& taps, const float* frames, std::optional<Pillars>& kept, float* volume) {
    if (!kept)
        kept.emplace(pillarOf(taps, taps.viewCount, 0), taps.rows, taps.stack ? 0 : pillarMargin,
                     taps.stack && taps.rows == 1 ? 1 : lanes);
    Pillars& pillars = *kept;
    parallelFor(taps.viewCount, [&](Range mine) {
        for (Index view = mine.begin; view < mine.end; ++view) {
            const Index stride = pillars.stride();
            const Index pitch = taps.pitch;
            forEachInStrips(taps.rows, taps.columns,
                            [=, to = pillars[pillarOf(taps, view, 0)], from = frames + view * taps.rows * pitch](
                                Index row, Index column) { to[column * stride + row] = from[row * pitch + column]; });
            for (Index column = 0; column < taps.columns; ++column) {
                float* pillar = pillars[pillarOf(taps, view, column)];
                std::fill_n(pillar - pillars.margin(), pillars.margin(), pillar[0]);
                std::fill_n(pillar + taps.rows, pillars.margin(), pillar[taps.rows - 1]);
            }
        }
    });
    const auto [width, height, depth] = taps.grid.size;
    const Index across = ceilDiv(width, tileWidth);
    parallelFor(across * ceilDiv(height, tileHeight), [&](Range tiles) {
        for (Index z = 0; z < depth; z += tileDepth)
            for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
                throwIfInterrupted();
                addTile(taps, pillars, {z, std::min(z + tileDepth, depth)}, tile / across * tileHeight,
                        tile % across * tileWidth, volume);
            }
    });
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(addTiles);

void addFilteredFrames(const VoxelTaps& taps, const float* frames, std::optional<Pillars>& pillars, float* volume) {
    HWY_DYNAMIC_DISPATCH(addTiles)(taps, frames, pillars, volume);
}

} // namespace elsa::detail
#endif
