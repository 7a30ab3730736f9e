// Projection. A vector holds neighbouring rays of one view. They cross a line of the image within two vectors' length,
// so two loads and a permutation for each tap replace a gather. Steep views read a transposed copy of the image. Some
// slices share the positions and weights, and several views take a band of lines at a time, which stays in the cache.

#include "elsa/core/DataContainer.h"
#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/projectors/detail/ParallelRays.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/ProjectKernel.cpp"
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
constexpr Index linesAtOnce = 16;
constexpr int slicesAtOnce = lanes == 16 ? 8 : 4;
/// Zeros at each end of a line, enough for any rays that touch the band.
constexpr Index margin = 2 * lanes + linesAtOnce + 16;

/// (line, slice, stride): the rows of a few slices, or their columns.
struct Lines {
    Lines(Index lineCount, Index lineLength, Index sliceCount)
        : count(lineCount), length(lineLength), slices(sliceCount), stride(roundUp(length + 2 * margin, 16) | 16),
          values({count, slices, stride}) {}

    Index count, length, slices, stride;
    DataContainer<float> values;
};

/// Adds one band of lines to the rows of one view, which lie `columns` apart.
template <int Slices, int Taps>
void addBand(const ParallelView& view, const Lines& lines, Range band, Index columns, float* rows) {
    const double across = view.steep() ? view.dy : view.dx;
    const double drift = -(view.steep() ? view.dx : view.dy) / across;
    const double least = std::min((lanes - 1) / across, 0.0);
    const Vector offsets = hn::Max(hn::MulSub(hn::Iota(d, 0), hn::Set(d, 1 / across), hn::Set(d, least)), hn::Zero(d));
    const Vector height = hn::Set(d, view.height);
    const Vector slope = hn::Set(d, view.height * std::abs(across) / view.width);
    const Index stride = lines.stride;
    const Index toNext = lines.slices * stride;
    const auto step = static_cast<float>(drift);
    constexpr int tapsBefore = Taps / 2 - 1;

    for (Index column = 0; column < columns; column += lanes) {
        // Where the first of these rays crosses the band's first line, less the taps before that.
        const double hit = (column - view.origin) / across + least + drift * band.begin - tapsBefore;
        const double lowest = std::floor(hit + std::min(drift, 0.0) * linesAtOnce) - 1;
        if (lowest >= lines.length || lowest < -margin)
            continue;
        const float* line = &lines.values[band.begin * toNext + margin + static_cast<Index>(lowest)];
        const auto rest = static_cast<float>(hit - lowest);

        std::int32_t skips[linesAtOnce];
        float fractions[linesAtOnce];
        for (Index i = 0; i < linesAtOnce; i += lanes) {
            const Vector start = hn::MulAdd(hn::Iota(d, i), hn::Set(d, step), hn::Set(d, rest));
            const auto whole = hn::ConvertInRangeTo(di, start);
            hn::StoreU(whole, di, skips + i);
            hn::StoreU(hn::Sub(start, hn::ConvertTo(d, whole)), d, fractions + i);
        }

        Vector sum[Slices] = {};
        for (int i = 0; i < band.size(); ++i, line += toNext) {
            const int skipped = skips[i];
            const Vector position = hn::Add(offsets, hn::Set(d, fractions[i]));
            const auto index = hn::ConvertInRangeTo(di, position);
            const Vector fraction = hn::Sub(position, hn::ConvertTo(d, index));
            for (int tap = 0; tap < Taps; ++tap) {
                const int behind = tapsBefore - tap;
                const Vector distance =
                    behind >= 0 ? hn::Add(fraction, hn::Set(d, behind)) : hn::Sub(hn::Set(d, -behind), fraction);
                const Vector weight = hn::Max(hn::NegMulAdd(distance, slope, height), hn::Zero(d));
                const auto lookup = hn::IndicesFromVec(d, hn::Add(index, hn::Set(di, tap)));
                for (int s = 0; s < Slices; ++s) {
                    const float* window = line + s * stride + skipped;
                    sum[s] = hn::MulAdd(
                        hn::TwoTablesLookupLanes(d, hn::LoadU(d, window), hn::LoadU(d, window + lanes), lookup), weight,
                        sum[s]);
                }
            }
        }
        const auto kept = static_cast<std::size_t>(std::min(lanes, columns - column));
        for (int s = 0; s < Slices; ++s) {
            float* target = rows + s * columns + column;
            hn::StoreN(hn::Add(hn::LoadN(d, target, kept), sum[s]), d, target, kept);
        }
    }
}

} // namespace

/// Returns false if neighbouring rays lie too far apart in the image.
bool projectBands(const ParallelRays& rays, const float* volume, float* projections) {
    int taps = 2;
    for (const ParallelView& view : rays.views) {
        const double across = std::max(std::abs(view.dx), std::abs(view.dy));
        taps = view.width > across ? 4 : taps;
        if (view.width > 2 * across || (lanes - 1) / across + taps > 2 * lanes - 0.01)
            return false;
    }

    const Index held = rays.slices >= slicesAtOnce ? slicesAtOnce : 1;
    Lines rows(rays.height, rays.width, held);
    Lines columns(rays.width, rays.height, held);
    for (Index slice = 0, count = 0; slice < rays.slices; slice += count) {
        count = rays.slices - slice >= slicesAtOnce ? slicesAtOnce : 1;
        parallelFor(rays.height, [&](Range mine) {
            for (Index s = 0; s < count; ++s)
                for (Index y = mine.begin; y < mine.end; ++y)
                    for (Index x = 0; x < rays.width; ++x)
                        rows.values[(y * held + s) * rows.stride + margin + x] =
                            columns.values[(x * held + s) * columns.stride + margin + y] =
                                volume[((slice + s) * rays.height + y) * rays.width + x];
        });
        const auto add = count == 1 ? (taps == 2 ? addBand<1, 2> : addBand<1, 4>)
                                    : (taps == 2 ? addBand<slicesAtOnce, 2> : addBand<slicesAtOnce, 4>);
        const auto rowsOf = [&](Index view) { return projections + (view * rays.slices + slice) * rays.columns; };
        parallelFor(std::ssize(rays.views), [&](Range mine) {
            constexpr Index viewsAtOnce = 32;
            for (Index first = mine.begin; first < mine.end; first += viewsAtOnce) {
                throwIfInterrupted();
                const Index end = std::min(first + viewsAtOnce, mine.end);
                for (Index view = first; view < end; ++view)
                    std::fill_n(rowsOf(view), count * rays.columns, 0);
                for (Index line = 0; line < std::max(rays.height, rays.width); line += linesAtOnce)
                    for (Index view = first; view < end; ++view)
                        if (const Lines& lines = rays.views[view].steep() ? columns : rows; line < lines.count)
                            add(rays.views[view], lines, {line, std::min(line + linesAtOnce, lines.count)},
                                rays.columns, rowsOf(view));
            }
        });
    }
    return true;
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(projectBands);

void project(const ParallelRays& rays, const float* volume, float* projections) {
    if (!HWY_DYNAMIC_DISPATCH(projectBands)(rays, volume, projections))
        projectPlainly(rays, volume, projections);
}

} // namespace elsa::detail
#endif
