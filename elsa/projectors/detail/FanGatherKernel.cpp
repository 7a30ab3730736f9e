// The transpose of one slice of a fan beam, voxel by voxel. A vector holds a patch of 4 x 4 voxels, whose rays lie in
// one vector of a view, so permutations fetch them.
//
// A ray with the direction e passes a point at a distance of |n| / m along the planes that it crosses, where n is the
// cross product of e with the way to that point, and m is e's largest part. n is linear in the point and in the column.

#include "elsa/core/DataContainer.h"
#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/projectors/detail/ConeRays.h"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/FanGatherKernel.cpp"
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
constexpr Index patchSide = 4, viewsAtOnce = 64;

/// For some views, n = ofNone + column · ofColumn. Each is the sum of its terms times 1, x and y, which count from the
/// middles of the detector and of the slice. `ofColumn` is positive.
struct FanViews {
    HWY_ALIGN float ofNone[3][viewsAtOnce], ofColumn[3][viewsAtOnce];
    /// The largest m.
    HWY_ALIGN float longest[viewsAtOnce];
};

/// Returns false if a patch's rays may not fit a window.
bool describeView(const ConeRays& rays, const ConeView& view, Index place, FanViews& to) {
    const double middleX = (rays.grid.size[0] - 1) / 2.0, middleY = (rays.grid.size[1] - 1) / 2.0;
    const Index middle = rays.columns / 2;
    const double x = middleX - ConeView::at(view.point, 0, 0, middle);
    const double y = middleY - ConeView::at(view.point, 1, 0, middle);
    const double ex = ConeView::at(view.direction, 0, 0, middle), ey = ConeView::at(view.direction, 1, 0, middle);
    const double turnX = view.direction[1][0], turnY = view.direction[1][1];
    const double ofNone[3]{x * ey - y * ex, ey, -ex};
    const double ofColumn[3]{x * turnY - y * turnX - (view.point[1][0] * ey - view.point[1][1] * ex), turnY, -turnX};
    for (int term = 0; term < 3; ++term) {
        to.ofNone[term][place] = static_cast<float>(std::copysign(1, ofColumn[0]) * ofNone[term]);
        to.ofColumn[term][place] = static_cast<float>(std::copysign(1, ofColumn[0]) * ofColumn[term]);
    }
    const double reach = middle + 1.0;
    const double longest = std::max(std::abs(ex) + reach * std::abs(turnX), std::abs(ey) + reach * std::abs(turnY));
    to.longest[place] = static_cast<float>(longest);
    const double least =
        std::abs(ofColumn[0]) - (middleX + patchSide) * std::abs(turnY) - (middleY + patchSide) * std::abs(turnX);
    // A patch reaches 1.5 voxels along both axes, and a voxel's rays one more. Those beside the detector turn further.
    const double further = reach + lanes;
    const double across =
        std::hypot(std::abs(ex) + further * std::abs(turnX), std::abs(ey) + further * std::abs(turnY));
    return 1.5 * std::numbers::sqrt2 * across + longest < (lanes / 2.0 - 1.1) * least;
}

/// (view, two, column between two windows of zeros): each ray's m, and its value times its length over m.
DataContainer<float> rayTables(const ConeRays& rays, const float* lines) {
    DataContainer<float> tables({std::ssize(rays.views), 2, rays.columns + 2 * lanes});
    parallelFor(tables.shape(0), [&](Range mine) {
        for (Index view = mine.begin; view < mine.end; ++view) {
            const auto& direction = rays.views[view].direction;
            float* largest = &tables(view, 0, lanes);
            float* values = &tables(view, 1, lanes);
            for (int column = 0, count = static_cast<int>(rays.columns); column < count; ++column) {
                const auto x = static_cast<float>(direction[0][0] + direction[1][0] * column);
                const auto y = static_cast<float>(direction[0][1] + direction[1][1] * column);
                const float m = largest[column] = std::max(std::abs(x), std::abs(y));
                values[column] = lines[view * count + column] * static_cast<float>(rays.grid.voxel[0]) *
                                 std::sqrt(x * x + y * y) / (m * m);
            }
        }
    });
    return tables;
}

/// What the views give a patch whose middle lies at (x, y). `tables` start with the first of them.
HWY_NOINLINE Vector sumOverViews(const FanViews& views, Index count, const float* tables, Index columns, float x,
                                 float y) {
    // By view: the window's first column, the terms of n there, and the columns to each side that a voxel may meet.
    HWY_ALIGN std::int32_t firsts[viewsAtOnce], taps[viewsAtOnce];
    HWY_ALIGN float ofFirst[3][viewsAtOnce], ofColumn[viewsAtOnce], reaches[viewsAtOnce];
    for (Index i = 0; i < count; i += lanes) {
        const auto term = [&](const float (&terms)[viewsAtOnce]) HWY_ATTR { return hn::Load(d, terms + i); };
        const auto at = [&](const float (&terms)[3][viewsAtOnce]) HWY_ATTR {
            return hn::MulAdd(term(terms[1]), hn::Set(d, x), hn::MulAdd(term(terms[2]), hn::Set(d, y), term(terms[0])));
        };
        const Vector none = at(views.ofNone), column = at(views.ofColumn);
        const Index middle = columns / 2;
        const Vector wanted = hn::Floor(hn::Sub(hn::Set(d, 1 - lanes / 2.0F), hn::Div(none, column)));
        const Vector first = hn::Clamp(wanted, hn::Set(d, -middle - lanes), hn::Set(d, columns - middle));
        hn::Store(hn::ConvertInRangeTo(di, hn::Add(first, hn::Set(d, middle + lanes))), di, firsts + i);
        hn::Store(hn::MulAdd(first, column, none), d, ofFirst[0] + i);
        for (const int axis : {1, 2})
            hn::Store(hn::MulAdd(first, term(views.ofColumn[axis]), term(views.ofNone[axis])), d, ofFirst[axis] + i);
        hn::Store(column, d, ofColumn + i);
        const Vector turns = hn::Add(hn::Abs(term(views.ofColumn[1])), hn::Abs(term(views.ofColumn[2])));
        const Vector reach =
            hn::Add(hn::Div(term(views.longest), hn::NegMulAdd(turns, hn::Set(d, 1.5F), column)), hn::Set(d, 0.01F));
        hn::Store(hn::Sub(hn::Set(d, 1), reach), d, reaches + i);
        hn::Store(hn::ConvertInRangeTo(di, hn::IfThenElseZero(hn::Eq(first, wanted), hn::Ceil(hn::Add(reach, reach)))),
                  di, taps + i);
    }

    const Vector down = hn::Floor(hn::Mul(hn::Iota(d, 0), hn::Set(d, 1.0F / patchSide)));
    const Vector right = hn::NegMulAdd(down, hn::Set(d, patchSide), hn::Iota(d, 0));
    const Vector dx = hn::Sub(right, hn::Set(d, 1.5F)), dy = hn::Sub(down, hn::Set(d, 1.5F));
    const auto inPatch = [&](float middle, float ofX, float ofY) HWY_ATTR {
        return hn::MulAdd(dx, hn::Set(d, ofX), hn::MulAdd(dy, hn::Set(d, ofY), hn::Set(d, middle)));
    };
    const Index pitch = columns + 2 * lanes;
    Vector sum = hn::Zero(d);
    for (Index i = 0; i < count; ++i) {
        if (taps[i] == 0)
            continue;
        const Vector largest = hn::LoadU(d, tables + 2 * i * pitch + firsts[i]);
        const Vector values = hn::LoadU(d, tables + (2 * i + 1) * pitch + firsts[i]);
        const Vector step = inPatch(ofColumn[i], views.ofColumn[1][i], views.ofColumn[2][i]);
        Vector n = inPatch(ofFirst[0][i], ofFirst[1][i], ofFirst[2][i]);
        auto index =
            hn::ConvertInRangeTo(di, hn::NegMulAdd(n, hn::ApproximateReciprocal(step), hn::Set(d, reaches[i])));
        n = hn::MulAdd(hn::ConvertTo(d, index), step, n);
        Vector own = hn::Zero(d);
        const auto addTap = [&]() HWY_ATTR {
            const auto places = hn::IndicesFromVec(d, index);
            const Vector weight = hn::Sub(hn::TableLookupLanes(largest, places), hn::Abs(n));
            own = hn::MulAdd(hn::Max(weight, hn::Zero(d)), hn::TableLookupLanes(values, places), own);
            n = hn::Add(n, step);
            index = hn::Add(index, hn::Set(di, 1));
        };
        addTap();
        addTap();
        for (int tap = 2; tap < taps[i]; ++tap)
            addTap();
        sum = hn::Add(sum, own);
    }
    return sum;
}

} // namespace

bool gatherOneFan(const ConeRays& rays, const float* lines, float* slice) {
    if (lanes != patchSide * patchSide)
        return false;
    const Index count = std::ssize(rays.views), width = rays.grid.size[0], height = rays.grid.size[1];
    std::vector<FanViews> parts(ceilDiv(count, viewsAtOnce));
    for (Index i = 0; i < std::ssize(parts) * viewsAtOnce; ++i)
        if (!describeView(rays, rays.views[std::min(i, count - 1)], i % viewsAtOnce, parts[i / viewsAtOnce]))
            return false;
    const DataContainer<float> tables = rayTables(rays, lines);
    std::fill_n(slice, width * height, 0);
    parallelFor(ceilDiv(height, patchSide), [&](Range rows) HWY_ATTR {
        for (Index first = 0; first < count; first += viewsAtOnce)
            for (Index top = rows.begin * patchSide; top < rows.end * patchSide; top += patchSide) {
                throwIfInterrupted();
                const float* own = &tables(first, 0, 0);
                for (Index left = 0; left < width; left += patchSide) {
                    HWY_ALIGN float sums[patchSide * patchSide];
                    hn::Store(sumOverViews(parts[first / viewsAtOnce], std::min(viewsAtOnce, count - first), own,
                                           rays.columns, left + (patchSide - width) / 2.0F,
                                           top + (patchSide - height) / 2.0F),
                              d, sums);
                    for (Index y = 0; y < std::min(patchSide, height - top); ++y)
                        for (Index x = 0; x < std::min(patchSide, width - left); ++x)
                            slice[(top + y) * width + left + x] += sums[y * patchSide + x];
                }
            }
    });
    return true;
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(gatherOneFan);

bool gatherFan(const ConeRays& rays, const float* lines, float* slice) {
    return HWY_DYNAMIC_DISPATCH(gatherOneFan)(rays, lines, slice);
}

} // namespace elsa::detail
#endif
