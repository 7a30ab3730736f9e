// The steps of Chambolle's projection. Vectors run along a row, and its last one is partly filled.

#include "elsa/core/detail/Simd.h"
#include "elsa/solvers/detail/TvRows.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/solvers/detail/TvRowsKernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elsa::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> d;
using Vector = hn::Vec<decltype(d)>;
constexpr Index lanes = hn::MaxLanes(d);

/// Calls `work(at, load, store)` for the vectors of a range. `load` and `store` take an address in any of the arrays.
template <class Work>
HWY_INLINE void forEachVector(Range range, const Work& work) {
    Index at = range.begin;
    for (; at + lanes <= range.end; at += lanes)
        work(
            at, [](const float* from) HWY_ATTR { return hn::LoadU(d, from); },
            [](Vector value, float* to) HWY_ATTR { hn::StoreU(value, d, to); });
    if (const auto count = static_cast<std::size_t>(range.end - at); count > 0)
        work(
            at, [=](const float* from) HWY_ATTR { return hn::LoadN(d, from, count); },
            [=](Vector value, float* to) HWY_ATTR { hn::StoreN(value, d, to, count); });
}

} // namespace

void cleanByDual(const TvArrays& given, Range rows) {
    const TvArrays a = given;
    for (Index row = rows.begin; row < rows.end; ++row) {
        const bool hasAbove = row % a.height > 0, hasBefore = row >= a.height;
        const auto clean = [&](bool hasLeft) HWY_ATTR {
            return [&, hasLeft](Index i, const auto& load, const auto& store) HWY_ATTR {
                const auto difference = [&](const float* dual, bool has, Index stride) HWY_ATTR {
                    return has ? hn::Sub(load(dual), load(dual - stride)) : load(dual);
                };
                Vector sum = hn::Add(difference(a.right + i, hasLeft, 1), difference(a.down + i, hasAbove, a.width));
                if (a.deep != nullptr)
                    sum = hn::Add(sum, difference(a.deep + i, hasBefore, a.width * a.height));
                const Vector value = hn::MulAdd(sum, hn::Set(d, a.weight), load(a.noisy + i));
                // What is not a number stays so.
                const Vector lowest = hn::Set(d, a.lowest), highest = hn::Set(d, a.highest);
                store(hn::IfThenElse(hn::Lt(value, lowest), lowest,
                                     hn::IfThenElse(hn::Gt(value, highest), highest, value)),
                      a.clean + i);
            };
        };
        // The value before a row is the 0 at the end of the last one, but another slice may be another thread's.
        const Index first = row * a.width + (hasAbove ? 0 : 1);
        forEachVector({row * a.width, first}, clean(false));
        forEachVector({first, (row + 1) * a.width}, clean(true));
    }
}

void moveDual(const TvArrays& given, Range rows) {
    const TvArrays a = given;
    for (Index row = rows.begin; row < rows.end; ++row) {
        const Index toBelow = row % a.height + 1 < a.height ? a.width : 0;
        const Index toAfter = row / a.height + 1 < a.depth ? a.width * a.height : 0;
        const auto move = [&](Index toRight) HWY_ATTR {
            return [&, toRight](Index i, const auto& load, const auto& store) HWY_ATTR {
                const Vector own = load(a.clean + i), one = hn::Set(d, 1);
                const auto moved = [&](const float* dual, Index stride) HWY_ATTR {
                    return hn::MulAdd(hn::Sub(load(a.clean + i + stride), own), hn::Set(d, a.rate), load(dual + i));
                };
                const Vector right = moved(a.right, toRight), down = moved(a.down, toBelow);
                const Vector deep = a.deep != nullptr ? moved(a.deep, toAfter) : hn::Zero(d);
                const Vector squares = hn::MulAdd(right, right, hn::MulAdd(down, down, hn::Mul(deep, deep)));
                const Vector shrink = hn::Div(one, hn::Sqrt(hn::Max(squares, one)));
                store(hn::Mul(right, shrink), a.right + i);
                store(hn::Mul(down, shrink), a.down + i);
                if (a.deep != nullptr)
                    store(hn::Mul(deep, shrink), a.deep + i);
            };
        };
        const Index last = (row + 1) * a.width - 1;
        forEachVector({row * a.width, last}, move(1));
        forEachVector({last, last + 1}, move(0));
    }
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(cleanByDual);
HWY_EXPORT(moveDual);

void cleanRows(const TvArrays& arrays, Range rows) {
    HWY_DYNAMIC_DISPATCH(cleanByDual)(arrays, rows);
}

void moveDualRows(const TvArrays& arrays, Range rows) {
    HWY_DYNAMIC_DISPATCH(moveDual)(arrays, rows);
}

} // namespace elsa::detail
#endif
