// Back-projection. A vector holds a small tile of voxels: 4 x 4 with 16 lanes. In any view such a tile's shadow is
// shorter than a vector, so one load and a permutation for each tap replace a gather. Several slices share the
// positions and weights, and a block of voxels takes a few views at a time, so that both stay in the first cache.

#include "elsa/core/DataContainer.h"
#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/projectors/detail/ParallelRays.h"
#include "elsa/projectors/detail/Pillars.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/BackProjectKernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elsa::detail::HWY_NAMESPACE {
namespace {

#include "elsa/projectors/detail/Triangles-inl.h"

constexpr Index tileWidth = lanes >= 8 ? 4 : lanes >= 4 ? 2 : 1;
constexpr Index tileHeight = lanes / tileWidth;
constexpr Index blockSize = 32;
constexpr Index tilesPerRow = blockSize / tileWidth;
constexpr Index tilesPerBlock = blockSize * blockSize / lanes;
constexpr Index viewsAtOnce = 16;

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
    /// The rows of a few slices, with zeros wherever a block can land beside the detector: (view, slice, stride), or in
    /// pillars (view, stride, slice).
    const float* rows;
    Index stride;
    float* volume;
    Index slices;
};

/// Where the tiles of a block land in a few views.
struct Landings {
    HWY_INLINE Landings(const Job& job, Range range, Index top, Index left) : views(&job.views[range.begin]) {
        // Positions are split into a whole part, here, and a small rest, which float holds precisely.
        float rests[viewsAtOnce] = {};
        float dxs[viewsAtOnce] = {};
        float dys[viewsAtOnce] = {};
        for (Index v = 0; v < range.size(); ++v) {
            const ParallelView& exact = job.rays.views[range.begin + v];
            const double corner = views[v].origin + exact.dx * left + exact.dy * top;
            firsts[v] =
                static_cast<Index>(corner + blockSize * (std::min(exact.dx, 0.0) + std::min(exact.dy, 0.0))) - 1;
            rests[v] = static_cast<float>(corner - firsts[v]);
            dxs[v] = static_cast<float>(exact.dx);
            dys[v] = static_cast<float>(exact.dy);
        }
        for (Index tile = 0; tile < tilesPerBlock; ++tile) {
            const Index x = tile % tilesPerRow * tileWidth;
            const Index y = tile / tilesPerRow * tileHeight;
            for (Index v = 0; v < viewsAtOnce; v += lanes) {
                const Vector start =
                    hn::MulAdd(hn::LoadU(d, dxs + v), hn::Set(d, x),
                               hn::MulAdd(hn::LoadU(d, dys + v), hn::Set(d, y), hn::LoadU(d, rests + v)));
                const auto whole = hn::ConvertInRangeTo(di, start);
                hn::StoreU(whole, di, &skips[tile][v]);
                hn::StoreU(hn::Sub(start, hn::ConvertTo(d, whole)), d, &fractions[tile][v]);
            }
        }
    }

    /// Calls `visit(tap, index, weight)`. The tap lies at firsts[v] + skips[tile][v] + index + tap.
    template <int Taps, class Visit>
    HWY_INLINE void forEachTap(Index tile, Index v, const Visit& visit) const {
        forEachTriangleTap<Taps>(hn::Add(hn::Load(d, views[v].offsets), hn::Set(d, fractions[tile][v])),
                                 hn::Set(d, views[v].height), hn::Set(d, views[v].slope), visit);
    }

    const View* views;
    Index firsts[viewsAtOnce];
    std::int32_t skips[tilesPerBlock][viewsAtOnce];
    float fractions[tilesPerBlock][viewsAtOnce];
};

/// `sums` is (tile, slice, lane).
template <int Slices, int Taps>
void addViews(const Job& job, Range views, Index top, Index left, float* sums) {
    const Landings at(job, views, top, left);
    const Index stride = job.stride;
    const float* windows[viewsAtOnce];
    for (Index v = 0; v < views.size(); ++v)
        windows[v] = job.rows + (views.begin + v) * slicesAtOnce * stride + at.firsts[v];
    for (Index tile = 0; tile < tilesPerBlock; ++tile, sums += Slices * lanes) {
        Vector sum[Slices];
        for (int s = 0; s < Slices; ++s)
            sum[s] = hn::Load(d, sums + s * lanes);
        for (Index v = 0; v < views.size(); ++v) {
            Vector window[Slices];
            for (int s = 0; s < Slices; ++s)
                window[s] = hn::LoadU(d, windows[v] + at.skips[tile][v] + s * stride);
            at.forEachTap<Taps>(tile, v, [&](int tap, Indices index, Vector weight) HWY_ATTR {
                const auto lookup = hn::IndicesFromVec(d, hn::Add(index, hn::Set(di, tap)));
                for (int s = 0; s < Slices; ++s)
                    sum[s] = hn::MulAdd(hn::TableLookupLanes(window[s], lookup), weight, sum[s]);
            });
        }
        for (int s = 0; s < Slices; ++s)
            hn::Store(sum[s], d, sums + s * lanes);
    }
}

/// The same sums in the same order, for rows in pillars. `sums` is (tile, lane, slice).
template <int Taps>
void addPillars(const Job& job, Range views, Index top, Index left, float* sums) {
    const Landings at(job, views, top, left);
    TapTable<Taps, viewsAtOnce> table;
    for (Index tile = 0; tile < tilesPerBlock; ++tile) {
        for (Index v = 0; v < views.size(); ++v)
            at.forEachTap<Taps>(tile, v, table.writer(v, v * job.stride + at.firsts[v] + at.skips[tile][v]));
        table.template addTo<true>(job.rows + views.begin * job.stride * pillarSlices, views.size(),
                                   sums + tile * lanes * pillarSlices);
    }
}

template <Index Held, bool InPillars, auto Add>
void fillBlock(const Job& job, Index top, Index left) {
    const ParallelRays& rays = job.rays;
    HWY_ALIGN float sums[tilesPerBlock * lanes * Held] = {};
    for (Index view = 0, count = std::ssize(job.views); view < count; view += viewsAtOnce)
        Add(job, {view, std::min(view + viewsAtOnce, count)}, top, left, sums);

    for (Index s = 0; s < job.slices; ++s)
        for (Index tile = 0; tile < tilesPerBlock; ++tile)
            for (Index lane = 0; lane < lanes; ++lane) {
                const Index y = top + tile / tilesPerRow * tileHeight + lane / tileWidth;
                const Index x = left + tile % tilesPerRow * tileWidth + lane % tileWidth;
                if (y < rays.height && x < rays.width)
                    job.volume[(s * rays.height + y) * rays.width + x] =
                        sums[tile * lanes * Held + (InPillars ? lane * Held + s : s * lanes + lane)];
            }
}

template <int Taps>
auto blockFiller(bool inPillars, Index slices) {
    if (inPillars)
        return fillBlock<pillarSlices, true, addPillars<Taps>>;
    return slices == 1 ? fillBlock<1, false, addViews<1, Taps>>
                       : fillBlock<slicesAtOnce, false, addViews<slicesAtOnce, Taps>>;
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
    Job job{rays, {}, nullptr, (roundUp(margin + static_cast<Index>(highest) + 2 * lanes, 16) | 16), nullptr, 0};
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
    const Index firstPlane = slicesInPillars(rays.slices);
    DataContainer<float> rows(
        {views, firstPlane > 0 ? std::max<Index>(pillarSlices, slicesAtOnce) : slicesAtOnce, job.stride});
    job.rows = rows.data();
    for (Index slice = 0; slice < rays.slices; slice += job.slices) {
        const bool inPillars = slice < firstPlane;
        const Index left = rays.slices - slice;
        job.slices = inPillars ? std::min(left, pillarSlices) : left >= slicesAtOnce ? slicesAtOnce : 1;
        job.volume = volume + slice * rays.height * rays.width;
        if (slice > 0 && slice == firstPlane)
            rows.fill(0);
        parallelFor(views, [&](Range mine) {
            for (Index view = mine.begin; view < mine.end; ++view) {
                const float* from = projections + (view * rays.slices + slice) * rays.columns;
                if (inPillars)
                    forEachInStrips(job.slices, rays.columns, [&](Index s, Index column) {
                        rows[(view * job.stride + margin + column) * pillarSlices + s] =
                            from[s * rays.columns + column];
                    });
                else
                    for (Index s = 0; s < job.slices; ++s)
                        std::copy_n(from + s * rays.columns, rays.columns,
                                    &rows[(view * slicesAtOnce + s) * job.stride + margin]);
            }
        });
        const auto fill = taps == 2 ? blockFiller<2>(inPillars, job.slices) : blockFiller<4>(inPillars, job.slices);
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
