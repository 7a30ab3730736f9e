// Back-projection. A vector holds a small tile of voxels: 4 x 4 with 16 lanes. In any view such a tile's shadow is
// shorter than a vector, so one load and a permutation for each tap replace a gather. Several slices share the
// positions and weights, and a block of voxels takes a few views at a time, so that both stay in the first cache.

#include "elsa/core/DataContainer.h"
#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/projectors/detail/ParallelRays.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/BackProjectKernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elsa::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> d;
constexpr hn::RebindToSigned<decltype(d)> di;
using Vector = hn::Vec<decltype(d)>;

constexpr Index lanes = hn::MaxLanes(d);
constexpr Index tileWidth = lanes >= 8 ? 4 : lanes >= 4 ? 2 : 1;
constexpr Index tileHeight = lanes / tileWidth;
constexpr Index blockSize = 32;
constexpr Index tilesPerRow = blockSize / tileWidth;
constexpr Index tilesPerBlock = blockSize * blockSize / lanes;
constexpr Index viewsAtOnce = 16;
constexpr int slicesAtOnce = lanes == 16 ? 8 : 4;

struct alignas(64) View {
    /// Where each voxel of a tile lands, after the one that lands first.
    float offsets[lanes];
    /// Where that one lands in the padded row, less the taps before it, for the tile at the image's corner.
    double origin;
    float height, slope;
};

struct Job {
    const ParallelRays& rays;
    std::vector<View> views;
    /// (view, slice, stride): the rows of a few slices, with zeros wherever a block can land beside the detector.
    const float* rows;
    Index stride;
    float* volume;
};

template <int Slices, int Taps>
void addViews(const Job& job, Range views, Index top, Index left, Vector (&sums)[tilesPerBlock][Slices]) {
    // Positions are split into a whole part, here, and a small rest, which float holds precisely.
    const float* windows[viewsAtOnce];
    float rests[viewsAtOnce] = {};
    float dxs[viewsAtOnce] = {};
    float dys[viewsAtOnce] = {};
    const Index stride = job.stride;
    const View* first = &job.views[views.begin];
    for (Index v = 0; v < views.size(); ++v) {
        const ParallelView& exact = job.rays.views[views.begin + v];
        const double corner = first[v].origin + exact.dx * left + exact.dy * top;
        const auto whole =
            static_cast<Index>(corner + blockSize * (std::min(exact.dx, 0.0) + std::min(exact.dy, 0.0))) - 1;
        windows[v] = job.rows + (views.begin + v) * slicesAtOnce * stride + whole;
        rests[v] = static_cast<float>(corner - whole);
        dxs[v] = static_cast<float>(exact.dx);
        dys[v] = static_cast<float>(exact.dy);
    }
    std::int32_t skips[tilesPerBlock][viewsAtOnce];
    float fractions[tilesPerBlock][viewsAtOnce];
    for (Index tile = 0; tile < tilesPerBlock; ++tile) {
        const Index x = tile % tilesPerRow * tileWidth;
        const Index y = tile / tilesPerRow * tileHeight;
        for (Index v = 0; v < viewsAtOnce; v += lanes) {
            const Vector start = hn::MulAdd(hn::LoadU(d, dxs + v), hn::Set(d, x),
                                            hn::MulAdd(hn::LoadU(d, dys + v), hn::Set(d, y), hn::LoadU(d, rests + v)));
            const auto whole = hn::ConvertInRangeTo(di, start);
            hn::StoreU(whole, di, &skips[tile][v]);
            hn::StoreU(hn::Sub(start, hn::ConvertTo(d, whole)), d, &fractions[tile][v]);
        }
    }

    for (Index tile = 0; tile < tilesPerBlock; ++tile) {
        Vector sum[Slices];
        for (int s = 0; s < Slices; ++s)
            sum[s] = sums[tile][s];
        for (Index v = 0; v < views.size(); ++v) {
            const View& view = first[v];
            const int skipped = skips[tile][v];
            const Vector position = hn::Add(hn::Load(d, view.offsets), hn::Set(d, fractions[tile][v]));
            const auto index = hn::ConvertInRangeTo(di, position);
            const Vector fraction = hn::Sub(position, hn::ConvertTo(d, index));
            Vector window[Slices];
            for (int s = 0; s < Slices; ++s)
                window[s] = hn::LoadU(d, windows[v] + skipped + s * stride);
            for (int tap = 0; tap < Taps; ++tap) {
                const int behind = Taps / 2 - 1 - tap;
                const Vector distance =
                    behind >= 0 ? hn::Add(fraction, hn::Set(d, behind)) : hn::Sub(hn::Set(d, -behind), fraction);
                const Vector weight =
                    hn::Max(hn::NegMulAdd(distance, hn::Set(d, view.slope), hn::Set(d, view.height)), hn::Zero(d));
                const auto lookup = hn::IndicesFromVec(d, hn::Add(index, hn::Set(di, tap)));
                for (int s = 0; s < Slices; ++s)
                    sum[s] = hn::MulAdd(hn::TableLookupLanes(window[s], lookup), weight, sum[s]);
            }
        }
        for (int s = 0; s < Slices; ++s)
            sums[tile][s] = sum[s];
    }
}

template <int Slices, int Taps>
void fillBlock(const Job& job, Index top, Index left) {
    const ParallelRays& rays = job.rays;
    Vector sums[tilesPerBlock][Slices] = {};
    for (Index view = 0, count = std::ssize(job.views); view < count; view += viewsAtOnce)
        addViews<Slices, Taps>(job, {view, std::min(view + viewsAtOnce, count)}, top, left, sums);

    for (int s = 0; s < Slices; ++s)
        for (Index tile = 0; tile < tilesPerBlock; ++tile) {
            HWY_ALIGN float values[lanes];
            hn::Store(sums[tile][s], d, values);
            for (Index lane = 0; lane < lanes; ++lane) {
                const Index y = top + tile / tilesPerRow * tileHeight + lane / tileWidth;
                const Index x = left + tile % tilesPerRow * tileWidth + lane % tileWidth;
                if (y < rays.height && x < rays.width)
                    job.volume[(s * rays.height + y) * rays.width + x] = values[lane];
            }
        }
}

} // namespace

/// Returns false if a tile's shadow does not fit a vector.
bool backProjectTiles(const ParallelRays& rays, const float* projections, float* volume) {
    const Index across = ceilDiv(rays.width, blockSize);
    const Index down = ceilDiv(rays.height, blockSize);
    const double widest = std::ranges::max(rays.views, {}, &ParallelView::width).width;
    const int taps = widest <= 1 ? 2 : 4;
    const int tapsBefore = taps / 2 - 1;

    double lowest = 0;
    double highest = rays.columns;
    for (const ParallelView& view : rays.views) {
        if (widest > 2 ||
            std::abs(view.dx) * (tileWidth - 1) + std::abs(view.dy) * (tileHeight - 1) + taps > lanes - 0.01)
            return false;
        const double x = view.dx * across * blockSize;
        const double y = view.dy * down * blockSize;
        lowest = std::min(lowest, view.origin + std::min(x, 0.0) + std::min(y, 0.0));
        highest = std::max(highest, view.origin + std::max(x, 0.0) + std::max(y, 0.0));
    }
    if (highest - lowest > 8.0 * (rays.columns + rays.width + rays.height + blockSize))
        return false;
    const auto margin = static_cast<Index>(-lowest) + 2 * lanes + 4;

    // An odd number of cache lines, so that the rows spread over the cache's sets.
    Job job{rays, {}, nullptr, (roundUp(margin + static_cast<Index>(highest) + 2 * lanes, 16) | 16), nullptr};
    for (const ParallelView& view : rays.views) {
        const double least = std::min(view.dx, 0.0) * (tileWidth - 1) + std::min(view.dy, 0.0) * (tileHeight - 1);
        View& added = job.views.emplace_back(View{{},
                                                  view.origin + least + margin - tapsBefore,

                                                  static_cast<float>(view.height),
                                                  static_cast<float>(view.height / view.width)});
        for (Index y = 0; y < tileHeight; ++y)
            for (Index x = 0; x < tileWidth; ++x)
                added.offsets[y * tileWidth + x] = std::max(view.dx * x + view.dy * y - least, 0.0);
    }

    const Index views = std::ssize(rays.views);
    DataContainer<float> rows({views, slicesAtOnce, job.stride});
    job.rows = rows.data();
    for (Index slice = 0, count = 0; slice < rays.slices; slice += count) {
        count = rays.slices - slice >= slicesAtOnce ? slicesAtOnce : 1;
        parallelFor(views, [&](Range mine) {
            for (Index view = mine.begin; view < mine.end; ++view)
                for (Index s = 0; s < count; ++s)
                    std::copy_n(projections + (view * rays.slices + slice + s) * rays.columns, rays.columns,
                                &rows[(view * slicesAtOnce + s) * job.stride + margin]);
        });
        job.volume = volume + slice * rays.height * rays.width;
        const auto fill = count == 1 ? (taps == 2 ? fillBlock<1, 2> : fillBlock<1, 4>)
                                     : (taps == 2 ? fillBlock<slicesAtOnce, 2> : fillBlock<slicesAtOnce, 4>);
        parallelFor(across * down, [&](Range blocks) {
            for (Index block = blocks.begin; block < blocks.end; ++block) {
                throwIfInterrupted();
                fill(job, block / across * blockSize, block % across * blockSize);
            }
        });
    }
    return true;
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(backProjectTiles);

void backProject(const ParallelRays& rays, const float* projections, float* volume) {
    if (!HWY_DYNAMIC_DISPATCH(backProjectTiles)(rays, projections, volume))
        backProjectPlainly(rays, projections, volume);
}

} // namespace elsa::detail
#endif
