// The transposes of the Fourier FBP's three stages, in the opposite order. A task owns the waves whose first tap lies
// in its few columns of the grid, and transforms the columns of their other taps too, so that it shares nothing.

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/projectors/detail/FourierFbp.h"

#include <atomic>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/FourierProjectKernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elsa::detail::HWY_NAMESPACE {
namespace {

#include "elsa/projectors/detail/FourierCells-inl.h"

constexpr Index columnsAtOnce = 16;

class Transposes {
public:
    explicit Transposes(const FourierPlan& plan)
        : plan_(plan), rays_(plan.rays), views_(std::ssize(rays_.views)), columns_(plan.grid / 2 + taps + 1),
          stride_(plan.grid + 2 * taps + 1), imageFft_(plan.grid, {slices, false, true}),
          columnFft_(plan.grid, {slices, true, true}), rowFft_(plan.length, {slices, true, false}),
          waves_(views_ * plan.waves), half_((rays_.height + 1) * columns_) {}

    /// Two rows go through one transform, as its real and its imaginary part.
    void transformImage(const float* volume, Index count, Range pairs) const {
        const Index grid = plan_.grid;
        const Cells lines(grid);
        const Cells spectrum(grid);
        std::memset(lines.data, 0, grid * sizeof(Cell));
        for (Index y = 2 * pairs.begin; y < 2 * pairs.end; y += 2) {
            for (Index s = 0; s < count; ++s)
                for (Index which = 0; which < std::min<Index>(2, rays_.height - y); ++which) {
                    const Index row = y + which - rays_.height / 2;
                    const float scale = plan_.correction[std::abs(row)] * (row % 2 == 0 ? 0.5F : -0.5F);
                    float* values = reinterpret_cast<float*>(lines.complex() + s * grid) + which;
                    const float* correction = plan_.correction.data();
                    const Index left = rays_.width / 2;
                    const float* middle = volume + (s * rays_.height + y + which) * rays_.width + left;
                    for (Index x = -left; x < 0; ++x)
                        values[2 * (grid + x)] = scale * correction[-x] * middle[x];
                    for (Index x = 0; x < rays_.width - left; ++x)
                        values[2 * x] = scale * correction[x] * middle[x];
                }
            imageFft_.forward(lines.complex(), spectrum.complex());
            Cell* upper = half_.data + y * columns_;
            for (Index column = 0; column < columns_; ++column)
                for (Index j = 0; j < 2 * slices; j += lanes) {
                    const Vector ahead =
                        hn::Load(d, spectrum.data[column < 2 ? column - 2 + grid : column - 2].values + j);
                    const Vector behind =
                        conjugate(hn::Load(d, spectrum.data[column <= 2 ? 2 - column : grid + 2 - column].values + j));
                    hn::Store(hn::Add(ahead, behind), d, upper[column].values + j);
                    hn::Store(timesI(hn::Sub(behind, ahead)), d, upper[columns_ + column].values + j);
                }
        }
    }

    /// Takes columns until none is left.
    void transformColumns(std::atomic<Index>& taken) const {
        const Cells grid((columnsAtOnce + taps - 1) * stride_);
        const Cells rows(plan_.grid);
        std::memset(rows.data, 0, plan_.grid * sizeof(Cell));
        for (Index begin = taken.fetch_add(columnsAtOnce); begin + taps <= columns_;
             begin = taken.fetch_add(columnsAtOnce)) {
            throwIfInterrupted();
            const Range own{begin, std::min(begin + columnsAtOnce, columns_ - taps + 1)};
            for (Index column = begin; column < own.end + taps - 1; ++column) {
                for (Index y = 0, row = -(rays_.height / 2); y < rays_.height; ++y, ++row)
                    rows.data[row < 0 ? row + plan_.grid : row] = half_.data[y * columns_ + column];
                const Index first = (column - begin) * stride_ + taps;
                columnFft_.forward(rows.complex(), grid.complex(first));
                Cell* cells = grid.data + first;
                std::copy_n(cells, taps + 1, cells + plan_.grid);
                std::copy_n(cells + plan_.grid - taps, taps, cells - taps);
            }
            for (Index view = 0; view < views_; ++view)
                gather(view, own, grid.data);
        }
    }

    /// Only real parts are wanted, so two views go through one transform.
    void transformRows(float* projections, Range part, Range pairs) const {
        const Index length = plan_.length;
        const Cells spectrum(length);
        const Cells rows(length);
        for (Index view = 2 * pairs.begin; view < 2 * pairs.end; view += 2) {
            const Index count = std::min<Index>(2, views_ - view);
            std::memset(spectrum.data, 0, length * sizeof(Cell));
            for (Index which = 0; which < count; ++which)
                addView(view + which, which == 1, spectrum.data);
            rowFft_.inverse(spectrum.complex(), rows.complex());
            for (Index s = 0; s < part.size(); ++s)
                for (Index which = 0; which < count; ++which) {
                    const float* values = reinterpret_cast<const float*>(rows.complex() + s * length) + which;
                    float* row = projections + ((view + which) * rays_.slices + part.begin + s) * rays_.columns;
                    for (Index i = 0; i < rays_.columns; ++i)
                        row[i] = values[2 * i];
                }
        }
    }

    Index tasks() const { return ceilDiv(columns_, columnsAtOnce); }

private:
    void gather(Index view, Range columns, const Cell* grid) const {
        const Spoke spoke(plan_, rays_.views[view]);
        constexpr std::uint64_t unit = Spoke::unit;
        Cell* waves = waves_.data + view * plan_.waves;
        for (Index k = spoke.firstAt(columns.begin), end = spoke.firstAt(columns.end); k < end; ++k) {
            const std::uint64_t x = std::clamp<std::uint64_t>(spoke.x(k), columns.begin * unit, columns.end * unit - 1);
            const std::uint64_t y = spoke.y(k);
            const float* across = &plan_.kernel[x % unit * taps];
            const float* down = &plan_.kernel[y % unit * taps];
            const Cell* cells = grid + (x / unit - columns.begin) * stride_ + y / unit;
            for (Index j = 0; j < 2 * slices; j += lanes) {
                Vector sum = hn::Zero(d);
                for (Index column = 0; column < taps; ++column) {
                    Vector own = hn::Zero(d);
                    for (Index i = 0; i < taps; ++i)
                        own = hn::MulAdd(hn::Load(d, cells[column * stride_ + i].values + j), hn::Set(d, down[i]), own);
                    sum = hn::MulAdd(own, hn::Set(d, across[column]), sum);
                }
                hn::Store(sum, d, waves[k].values + j);
            }
        }
    }

    void addView(Index view, bool second, Cell* spectrum) const {
        const ParallelView& ray = rays_.views[view];
        Phase phase(plan_, ray);
        // The conjugate of a wave takes the same factor as on the way to the image.
        const Vector mirror = pairOf(1, ray.dx < 0 ? 1 : -1);
        const Cell* waves = waves_.data + view * plan_.waves;
        for (Index k = 0; k < plan_.waves; ++k, phase.advance())
            for (Index j = 0; j < 2 * slices; j += lanes) {
                const Vector z = hn::Mul(phase.times(hn::Mul(hn::Load(d, waves[k].values + j), mirror)),
                                         hn::Set(d, plan_.response[k] / 2));
                float* ahead = spectrum[k].values + j;
                float* behind = spectrum[k == 0 ? 0 : plan_.length - k].values + j;
                hn::Store(hn::Add(hn::Load(d, ahead), second ? timesI(conjugate(z)) : conjugate(z)), d, ahead);
                hn::Store(hn::Add(hn::Load(d, behind), second ? timesI(z) : z), d, behind);
            }
    }

    const FourierPlan& plan_;
    const ParallelRays& rays_;
    Index views_, columns_, stride_;
    Fft imageFft_, columnFft_, rowFft_;
    /// (view, wave), and (y, column): the image, transformed along x.
    Cells waves_, half_;
};

} // namespace

void fourierTransposes(const FourierPlan& plan, const float* volume, float* projections) {
    const ParallelRays& rays = plan.rays;
    const Transposes stages(plan);
    for (Index first = 0; first < rays.slices; first += slices) {
        const Range part{first, std::min(first + slices, rays.slices)};
        parallelFor(ceilDiv(rays.height, 2), [&](Range pairs) {
            stages.transformImage(volume + first * rays.height * rays.width, part.size(), pairs);
        });
        std::atomic<Index> taken = 0;
        parallelFor(stages.tasks(), [&](Range /*any*/) { stages.transformColumns(taken); });
        parallelFor(ceilDiv(std::ssize(rays.views), 2),
                    [&](Range pairs) { stages.transformRows(projections, part, pairs); });
    }
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(fourierTransposes);

void fourierProject(const FourierPlan& plan, const float* volume, float* projections) {
    HWY_DYNAMIC_DISPATCH(fourierTransposes)(plan, volume, projections);
}

} // namespace elsa::detail
#endif
