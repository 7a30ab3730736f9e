// Rays in any direction. A vector holds neighbouring rays of one detector row, and finds their places and weights in
// each plane of a band. Those places have no order that a permutation could use, so each ray then takes its own four
// voxels, from a copy of the volume with a rim of zeros.

#include "elsa/core/DataContainer.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/projectors/detail/ConeRays.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/SlantedKernel.cpp"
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

/// `Ray`s, of which those in `chosen` step along one axis.
struct Bunch {
    hn::Mask<decltype(d)> chosen;
    Vector start[2], slope[2], length;
};

HWY_INLINE Bunch bunchOf(const ConeRays& rays, const ConeView& view, int axis, Index row, Index column) {
    Vector point[3];
    Vector direction[3];
    for (int i = 0; i < 3; ++i) {
        const auto spread = [&](const double (&terms)[3][3]) HWY_ATTR {
            return hn::MulAdd(hn::Iota(d, 0), hn::Set(d, terms[1][i]), hn::Set(d, ConeView::at(terms, i, row, column)));
        };
        point[i] = spread(view.point);
        direction[i] = spread(view.direction);
    }
    const auto square = [](Vector value) HWY_ATTR { return hn::Mul(value, value); };
    Bunch bunch{hn::FirstN(d, rays.columns - column), {}, {}, square(hn::Set(d, rays.grid.voxel[axis]))};
    for (int i = 0; i < 2; ++i) {
        const int other = beside(axis, i);
        const Vector own = hn::Abs(direction[axis]);
        const Vector its = hn::Abs(direction[other]);
        bunch.chosen = hn::And(bunch.chosen, other < axis ? hn::Gt(own, its) : hn::Ge(own, its));
        bunch.slope[i] = hn::Div(direction[other], direction[axis]);
        bunch.start[i] = hn::NegMulAdd(bunch.slope[i], point[axis], point[other]);
        bunch.length = hn::Add(bunch.length, square(hn::Mul(bunch.slope[i], hn::Set(d, rays.grid.voxel[other]))));
    }
    bunch.length = hn::Sqrt(bunch.length);
    return bunch;
}

/// `volume` points at the first voxel within the rim.
template <bool ToVolume, class Pixel>
HWY_INLINE void traceBunch(const Bunch& bunch, const VoxelGrid& padded, int axis, Range planes, float* volume,
                           Pixel* pixels) {
    const Index strides[2] = {padded.stride(beside(axis, 0)), padded.stride(beside(axis, 1))};
    for (Index plane = planes.begin; plane < planes.end; ++plane) {
        auto inside = bunch.chosen;
        HWY_ALIGN std::int32_t below[2][lanes];
        Vector fraction[2];
        for (int i = 0; i < 2; ++i) {
            const Vector at = hn::MulAdd(bunch.slope[i], hn::Set(d, plane), bunch.start[i]);
            const Vector end = hn::Set(d, padded.size[beside(axis, i)] - 2);
            inside = hn::And(inside, hn::And(hn::Gt(at, hn::Set(d, -1)), hn::Lt(at, end)));
            hn::Store(hn::ConvertInRangeTo(di, hn::Floor(at)), di, below[i]);
            fraction[i] = hn::Sub(at, hn::Floor(at));
        }
        HWY_ALIGN float weights[4][lanes];
        const Vector far = hn::Mul(bunch.length, fraction[1]);
        for (Index half = 0; half < 2; ++half) {
            const Vector both = half == 0 ? hn::Sub(bunch.length, far) : far;
            hn::Store(hn::NegMulAdd(both, fraction[0], both), d, weights[2 * half]);
            hn::Store(hn::Mul(both, fraction[0]), d, weights[2 * half + 1]);
        }
        std::uint8_t bytes[8] = {};
        hn::StoreMaskBits(d, inside, bytes);
        for (unsigned bits = bytes[0] | unsigned{bytes[1]} << 8; bits != 0; bits &= bits - 1) {
            const int lane = std::countr_zero(bits);
            float* corner =
                volume + plane * padded.stride(axis) + below[0][lane] * strides[0] + below[1][lane] * strides[1];
            const float value = pixels[lane];
            float sum = 0;
            for (int tap = 0; tap < 4; ++tap) {
                float& voxel = corner[tap % 2 * strides[0] + tap / 2 * strides[1]];
                if constexpr (ToVolume)
                    voxel += weights[tap][lane] * value;
                else
                    sum += weights[tap][lane] * voxel;
            }
            if constexpr (!ToVolume)
                pixels[lane] = value + sum;
        }
    }
}

} // namespace

void traceBunches(const ConeRays& rays, bool toVolume, const float* from, float* to) {
    const VoxelGrid& grid = rays.grid;
    const VoxelGrid padded{{grid.size[0] + 2, grid.size[1] + 2, grid.size[2] + 2}, {}};
    DataContainer<float> copy({padded.count()});
    float* volume = copy.data() + 1 + padded.stride(1) + padded.stride(2);
    const auto copyLines = [&](Range lines) {
        for (Index line = lines.begin; line < lines.end; ++line) {
            float* own = volume + line / grid.size[1] * padded.stride(2) + line % grid.size[1] * padded.stride(1);
            std::copy_n(toVolume ? own : from + line * grid.size[0], grid.size[0],
                        toVolume ? to + line * grid.size[0] : own);
        }
    };
    if (!toVolume) {
        parallelFor(grid.size[1] * grid.size[2], copyLines);
        std::fill_n(to, std::ssize(rays.views) * rays.rows * rays.columns, 0);
    }
    forEachBand(rays, 3, toVolume, [&](int axis, Range planes, Range views) HWY_ATTR {
        for (Index row = 0; row < rays.rows; ++row)
            for (Index view = views.begin; view < views.end; ++view)
                for (Index column = 0; column < rays.columns; column += lanes) {
                    const Bunch bunch = bunchOf(rays, rays.views[view], axis, row, column);
                    const Index pixel = (view * rays.rows + row) * rays.columns + column;
                    if (!hn::AllFalse(d, bunch.chosen))
                        toVolume ? traceBunch<true>(bunch, padded, axis, planes, volume, from + pixel)
                                 : traceBunch<false>(bunch, padded, axis, planes, volume, to + pixel);
                }
    });
    if (toVolume)
        parallelFor(grid.size[1] * grid.size[2], copyLines);
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(traceBunches);

void traceSlanted(const ConeRays& rays, bool toVolume, const float* from, float* to) {
    HWY_DYNAMIC_DISPATCH(traceBunches)(rays, toVolume, from, to);
}

} // namespace elsa::detail
#endif
