// One slice of a fan beam. Steep and flat rays each have a copy of the slice whose lines they cross, band by band.
//
// In a projection a vector holds neighbouring rays, and permutes two vectors of each line. Where those lie too far
// apart for that, and in the transpose, a vector runs along one ray and finds its places and weights. In each line the
// ray then takes two neighbouring values as one pair.

#include "elsa/core/DataContainer.h"
#include "elsa/core/Interrupt.h"
#include "elsa/core/Threads.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/projectors/detail/ConeRays.h"

#include <algorithm>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/FanKernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elsa::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> d;
constexpr hn::RebindToSigned<decltype(d)> di;
constexpr Index lanes = hn::MaxLanes(d);
constexpr Index bandLines = 64;

/// The zeros to each side of a line.
constexpr Index margin = 2 * lanes;

/// The planes of one axis. Zeros fill the last band.
struct FanLines {
    FanLines(const VoxelGrid& grid, int own)
        : axis(own), count(grid.size[own]), length(grid.size[1 - own]), stride(roundUp(length + 2 * margin, 16) | 16),
          values({roundUp(count, bandLines), stride}) {}

    /// Calls `visit(index in the slice, value)`.
    template <class Visit>
    void forEach(const Visit& visit) {
        const Index width = axis == 0 ? count : length;
        parallelFor(count, [&](Range mine) {
            for (Index line = mine.begin; line < mine.end; ++line)
                for (Index i = 0; i < length; ++i)
                    visit(axis == 0 ? i * width + line : line * width + i, values[line * stride + margin + i]);
        });
    }

    /// The zero just before a line.
    float* before(Index line) { return &values[line * stride + margin - 1]; }

    int axis;
    Index count, length, stride;
    DataContainer<float> values;
};

/// The steps of a ray through one band: where each pair starts, and its two weights.
struct FanSteps {
    /// Returns false if the ray misses the band.
    HWY_INLINE bool find(const Sheet& sheet, Index first, const FanLines& lines) {
        const float start = sheet.start + 1;
        const float entry = start + sheet.slope * first;
        const float exit = entry + sheet.slope * (bandLines - 1);
        if (std::max(entry, exit) <= 0 || std::min(entry, exit) >= lines.length + 1)
            return false;
        const auto slope = hn::Set(d, sheet.slope);
        const auto end = hn::Set(d, lines.length + 1);
        const auto stride = static_cast<std::int32_t>(lines.stride);
        auto line = hn::Iota(d, first);
        auto offset = hn::Mul(hn::Iota(di, 0), hn::Set(di, stride));
        for (Index i = 0; i < bandLines; i += lanes) {
            const auto at = hn::Clamp(hn::MulAdd(line, slope, hn::Set(d, start)), hn::Zero(d), end);
            const auto whole = hn::ConvertInRangeTo(di, at);
            hn::Store(hn::Add(whole, offset), di, places + i);
            hn::Store(hn::Sub(at, hn::ConvertTo(d, whole)), d, fractions + i);
            line = hn::Add(line, hn::Set(d, lanes));
            offset = hn::Add(offset, hn::Set(di, lanes * stride));
        }
        return true;
    }

    HWY_ALIGN std::int32_t places[bandLines];
    HWY_ALIGN float fractions[bandLines];
};

constexpr hn::FixedTag<float, 2> two;
constexpr hn::FixedTag<float, 4> four;

HWY_INLINE float sumAlong(const FanSteps& steps, const float* band) {
    const auto pairs = [&](Index i) HWY_ATTR {
        return hn::Combine(four, hn::LoadU(two, band + steps.places[i + 1]), hn::LoadU(two, band + steps.places[i]));
    };
    auto firsts = hn::Zero(four);
    auto rises = hn::Zero(four);
    HWY_UNROLL(4)
    for (Index i = 0; i < bandLines; i += 4) {
        const auto low = pairs(i);
        const auto high = pairs(i + 2);
        const auto first = hn::ConcatEven(four, high, low);
        firsts = hn::Add(firsts, first);
        rises = hn::MulAdd(hn::Sub(hn::ConcatOdd(four, high, low), first), hn::Load(four, steps.fractions + i), rises);
    }
    return hn::ReduceSum(four, hn::Add(firsts, rises));
}

HWY_INLINE void spreadAlong(const FanSteps& steps, float value, float* band) {
    const auto addTo = [&](Index i, hn::Vec<decltype(two)> pair) HWY_ATTR {
        float* target = band + steps.places[i];
        hn::StoreU(hn::Add(hn::LoadU(two, target), pair), two, target);
    };
    const auto whole = hn::Set(four, value);
    HWY_UNROLL(4)
    for (Index i = 0; i < bandLines; i += 4) {
        const auto second = hn::Mul(whole, hn::Load(four, steps.fractions + i));
        const auto low = hn::InterleaveLower(four, hn::Sub(whole, second), second);
        const auto high = hn::InterleaveUpper(four, hn::Sub(whole, second), second);
        addTo(i, hn::LowerHalf(two, low));
        addTo(i + 1, hn::UpperHalf(two, low));
        addTo(i + 2, hn::LowerHalf(two, high));
        addTo(i + 3, hn::UpperHalf(two, high));
    }
}

HWY_NOINLINE void spreadOverBand(std::span<const Sheet> sheets, FanLines& lines, Index first, const float* from) {
    FanSteps steps;
    for (const Sheet& sheet : sheets)
        if (sheet.axis == lines.axis && steps.find(sheet, first, lines))
            spreadAlong(steps, from[&sheet - sheets.data()] * std::sqrt(sheet.level), lines.before(first));
}

/// Neighbouring rays of one view and one axis. The last fills the lanes that are left.
struct Bundle {
    HWY_ALIGN float starts[lanes], slopes[lanes], sums[lanes];
    Range rays;
};

/// Returns false if its rays lie too far apart.
HWY_INLINE bool addBandAtOnce(Bundle& bundle, FanLines& lines, Index first) {
    const auto ends = [&](Index line) {
        return std::minmax(
            {bundle.starts[0] + bundle.slopes[0] * line, bundle.starts[lanes - 1] + bundle.slopes[lanes - 1] * line});
    };
    const auto entry = ends(first), exit = ends(first + bandLines - 1);
    if (std::max(entry.second, exit.second) <= -1 || std::min(entry.first, exit.first) >= lines.length)
        return true;
    if (lanes < 8 || std::max(entry.second - entry.first, exit.second - exit.first) > 2 * lanes - 2.1F)
        return false;

    // Where each line's two vectors start. Beyond the line they hold zeros, so any index will do.
    HWY_ALIGN float bases[bandLines];
    HWY_ALIGN std::int32_t offsets[bandLines];
    for (Index i = 0; i < bandLines; i += lanes) {
        const auto at = [&](Index lane) HWY_ATTR {
            return hn::MulAdd(hn::Iota(d, first + i), hn::Set(d, bundle.slopes[lane]), hn::Set(d, bundle.starts[lane]));
        };
        const auto base = hn::Floor(hn::Min(at(0), at(lanes - 1)));
        hn::Store(base, d, bases + i);
        hn::Store(hn::ConvertInRangeTo(di, hn::Clamp(base, hn::Set(d, -margin), hn::Set(d, lines.length))), di,
                  offsets + i);
    }
    const auto starts = hn::Load(d, bundle.starts), slopes = hn::Load(d, bundle.slopes);
    auto firsts = hn::Zero(d), rises = hn::Zero(d), line = hn::Set(d, first);
    const float* values = lines.before(first) + 1;
    for (Index i = 0, stride = lines.stride; i < bandLines; ++i, values += stride) {
        const auto low = hn::LoadU(d, values + offsets[i]), high = hn::LoadU(d, values + offsets[i] + lanes);
        const auto at = [&](auto index)
                            HWY_ATTR { return hn::TwoTablesLookupLanes(d, low, high, hn::IndicesFromVec(d, index)); };
        const auto places = hn::Sub(hn::MulAdd(line, slopes, starts), hn::Set(d, bases[i]));
        const auto index = hn::ConvertInRangeTo(di, places);
        const auto own = at(index);
        firsts = hn::Add(firsts, own);
        rises = hn::MulAdd(hn::Sub(at(hn::Add(index, hn::Set(di, 1))), own), hn::Sub(places, hn::ConvertTo(d, index)),
                           rises);
        line = hn::Add(line, hn::Set(d, 1));
    }
    hn::Store(hn::Add(hn::Load(d, bundle.sums), hn::Add(firsts, rises)), d, bundle.sums);
    return true;
}

/// Projects those rays of some views that follow the lines' axis.
HWY_NOINLINE void projectViews(const Sheet* sheets, Range views, Index columns, FanLines& lines, float* to) {
    std::vector<Bundle> bundles;
    for (Index ray = views.begin * columns; ray < views.end * columns; ++ray) {
        if (sheets[ray].axis != lines.axis)
            continue;
        if (bundles.empty() || bundles.back().rays.end != ray || bundles.back().rays.size() == lanes ||
            ray % columns == 0)
            bundles.push_back({.rays = {ray, ray}});
        ++bundles.back().rays.end;
    }
    for (Bundle& bundle : bundles)
        for (Index lane = 0; lane < lanes; ++lane) {
            const Sheet& sheet = sheets[std::min(bundle.rays.begin + lane, bundle.rays.end - 1)];
            std::tie(bundle.starts[lane], bundle.slopes[lane]) = std::pair{sheet.start, sheet.slope};
        }
    FanSteps steps;
    for (Index first = 0; first < lines.count; first += bandLines)
        for (Bundle& bundle : bundles)
            if (!addBandAtOnce(bundle, lines, first))
                for (Index lane = 0; lane < bundle.rays.size(); ++lane)
                    if (steps.find(sheets[bundle.rays.begin + lane], first, lines))
                        bundle.sums[lane] += sumAlong(steps, lines.before(first));
    for (const Bundle& bundle : bundles)
        for (Index ray = bundle.rays.begin; ray < bundle.rays.end; ++ray)
            to[ray] = bundle.sums[ray - bundle.rays.begin] * std::sqrt(sheets[ray].level);
}

} // namespace

void traceOneFan(const ConeRays& rays, bool toVolume, const float* from, float* to) {
    const std::vector<Sheet> sheets = sheetsOf(rays);
    std::fill_n(to, toVolume ? rays.grid.count() : 0, 0);
    for (const int axis : {0, 1}) {
        FanLines lines(rays.grid, axis);
        if (toVolume) {
            parallelFor(ceilDiv(lines.count, bandLines), [&](Range bands) {
                for (Index band = bands.begin; band < bands.end; ++band) {
                    throwIfInterrupted();
                    spreadOverBand(sheets, lines, band * bandLines, from);
                }
            });
            lines.forEach([&](Index i, float value) { to[i] += value; });
            continue;
        }
        lines.forEach([&](Index i, float& value) { value = from[i]; });
        // The rays of an axis lie in runs of views, so threads take turns with short ones.
        constexpr Index run = 8;
        const Index turns = threadCount(), views = std::ssize(rays.views);
        parallelFor(turns, [&](Range mine) {
            for (Index turn = mine.begin; turn < mine.end; ++turn)
                for (Index first = turn * run; first < views; first += turns * run) {
                    throwIfInterrupted();
                    projectViews(sheets.data(), {first, std::min(first + run, views)}, rays.columns, lines, to);
                }
        });
    }
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(traceOneFan);

void traceFan(const ConeRays& rays, bool toVolume, const float* from, float* to) {
    if (!toVolume || !gatherFan(rays, from, to))
        HWY_DYNAMIC_DISPATCH(traceOneFan)(rays, toVolume, from, to);
}

} // namespace elsa::detail
#endif
