// The three stages of the Fourier FBP.
//
// Each view's waves are turned into the half-plane of positive x frequencies; the result's real part is the image. A
// task owns a few columns of the grid, which stay in its cache from the spreading until their transform.

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/projectors/detail/FourierFbp.h"

#include <atomic>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/projectors/detail/FourierKernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elsa::detail::HWY_NAMESPACE {
namespace {

#include "elsa/projectors/detail/FourierCells-inl.h"

constexpr Index columnsAtOnce = 8;

class Stages {
public:
    explicit Stages(const FourierPlan& plan)
        : plan_(plan), rays_(plan.rays), views_(std::ssize(rays_.views)), columns_(plan.grid / 2 + taps + 1),
          rowFft_(plan.length, {slices, false, true}), columnFft_(plan.grid, {slices, true, true}),
          imageFft_(plan.grid, {slices, true, false}), waves_(views_ * plan.waves),
          half_((rays_.height + 1) * columns_) {}

    /// Two views go through one transform, as its real and its imaginary part.
    void transformRows(const float* projections, Range part, Range pairs) const {
        const Index length = plan_.length;
        const Cells rows(length);
        const Cells spectrum(length);
        std::memset(rows.data, 0, length * sizeof(Cell));
        for (Index view = 2 * pairs.begin; view < 2 * pairs.end; view += 2) {
            Cell ends[2][2] = {};
            for (Index s = 0; s < part.size(); ++s) {
                const float* a = projections + (view * rays_.slices + part.begin + s) * rays_.columns;
                const float* b = view + 1 < views_ ? a + rays_.slices * rays_.columns : a;
                auto* row = reinterpret_cast<float*>(rows.complex() + s * length);
                for (Index i = 0; i < rays_.columns; ++i) {
                    row[2 * i] = a[i];
                    row[2 * i + 1] = b[i];
                }
                for (const Index which : {0, 1})
                    for (const Index end : {0, 1})
                        std::fill_n(&ends[which][end].values[2 * s], 2, row[2 * end * (rays_.columns - 1) + which]);
            }
            rowFft_.forward(rows.complex(), spectrum.complex());
            for (Index which = 0; which < std::min<Index>(2, views_ - view); ++which)
                filterView(view + which, spectrum.data, which == 1, ends[which]);
        }
    }

    void transformColumns(Range columns, const Cells& grid, const Cells& result) const {
        const Index stride = plan_.grid + 2 * taps + 1;
        std::memset(grid.data, 0, columnsAtOnce * stride * sizeof(Cell));
        for (Index view = 0; view < views_; ++view)
            spread(view, columns, grid.data, stride);

        for (Index column = columns.begin; column < columns.end; ++column) {
            // Frequencies ran from -grid / 2, which turns the sign of every other row, and wrap around at the ends.
            const Index first = (column - columns.begin) * stride + taps;
            Cell* cells = grid.data + first;
            for (Index i = 0; i < taps; ++i)
                for (Index j = 0; j < 2 * slices; ++j) {
                    cells[i].values[j] += cells[plan_.grid + i].values[j];
                    cells[plan_.grid - 1 - i].values[j] += cells[-1 - i].values[j];
                }
            columnFft_.inverse(grid.complex(first), result.complex());
            for (Index y = 0, row = -(rays_.height / 2); y < rays_.height; ++y, ++row)
                half_.data[y * columns_ + column] = result.data[row < 0 ? row + plan_.grid : row];
        }
    }

    /// Only real parts are wanted, so two rows go through one transform.
    void transformImage(float* volume, Index count, Range pairs) const {
        const Index grid = plan_.grid;
        const Cells line(grid);
        const Cells result(grid);
        for (Index y = 2 * pairs.begin; y < 2 * pairs.end; y += 2) {
            std::memset(line.data, 0, grid * sizeof(Cell));
            const Cell* upper = half_.data + y * columns_;
            const Cell* lower = y + 1 < rays_.height ? upper + columns_ : upper;
            for (Index column = 0; column < columns_; ++column) {
                float* ahead = line.data[column < 2 ? column - 2 + grid : column - 2].values;
                float* behind = line.data[column <= 2 ? 2 - column : grid + 2 - column].values;
                for (Index j = 0; j < 2 * slices; j += lanes) {
                    const Vector a = hn::Load(d, upper[column].values + j);
                    const Vector b = timesI(hn::Load(d, lower[column].values + j));
                    hn::Store(hn::Add(hn::Load(d, ahead + j), hn::Add(a, b)), d, ahead + j);
                    hn::Store(hn::Add(hn::Load(d, behind + j), conjugate(hn::Sub(a, b))), d, behind + j);
                }
            }
            imageFft_.inverse(line.complex(), result.complex());
            for (Index s = 0; s < count; ++s)
                for (Index which = 0; which < std::min<Index>(2, rays_.height - y); ++which) {
                    const Index row = y + which - rays_.height / 2;
                    const float scale = plan_.correction[std::abs(row)] * (row % 2 == 0 ? 0.5F : -0.5F);
                    const float* values = reinterpret_cast<const float*>(result.complex() + s * grid) + which;
                    const float* correction = plan_.correction.data();
                    const Index left = rays_.width / 2;
                    float* middle = volume + (s * rays_.height + y + which) * rays_.width + left;
                    for (Index x = -left; x < 0; ++x)
                        middle[x] = scale * correction[-x] * values[2 * (grid + x)];
                    for (Index x = 0; x < rays_.width - left; ++x)
                        middle[x] = scale * correction[x] * values[2 * x];
                }
        }
    }

    Index columns() const { return columns_; }

private:
    void filterView(Index view, const Cell* spectrum, bool second, const Cell (&ends)[2]) const {
        // The waves are shifted to the image's middle voxel, weighted, and mirrored if they point to the left.
        const ParallelView& ray = rays_.views[view];
        Phase phase(plan_, ray);
        const Vector mirror = pairOf(1, ray.dx < 0 ? -1 : 1);
        Cell* waves = waves_.data + view * plan_.waves;
        for (Index k = 0; k < plan_.waves; ++k) {
            const Vector ofFirst = pairOf(plan_.ofFirst[k].real(), plan_.ofFirst[k].imag());
            const Vector ofLast = pairOf(plan_.ofLast[k].real(), plan_.ofLast[k].imag());
            for (Index j = 0; j < 2 * slices; j += lanes) {
                const Vector ahead = hn::Load(d, spectrum[k].values + j);
                const Vector behind = conjugate(hn::Load(d, spectrum[k == 0 ? 0 : plan_.length - k].values + j));
                Vector z = second ? timesI(hn::Sub(behind, ahead)) : hn::Add(ahead, behind);
                z = hn::Mul(z, hn::Set(d, plan_.response[k] / 2));
                z = hn::MulAdd(hn::Load(d, ends[0].values + j), ofFirst,
                               hn::MulAdd(hn::Load(d, ends[1].values + j), ofLast, z));
                hn::Store(hn::Mul(phase.times(z), mirror), d, waves[k].values + j);
            }
            phase.advance();
        }
    }

    /// Adds the waves of one view that reach these columns. `grid` is (column, stride).
    void spread(Index view, Range columns, Cell* grid, Index stride) const {
        const Spoke spoke(plan_, rays_.views[view]);
        constexpr Index unit = Spoke::unit;
        const Cell* waves = waves_.data + view * plan_.waves;
        const float* kernel = plan_.kernel.data();
        for (Index k = spoke.firstAt(columns.begin - taps + 1), end = spoke.firstAt(columns.end); k < end; ++k) {
            const std::uint64_t x = spoke.x(k);
            const std::uint64_t y = spoke.y(k);
            const auto left = static_cast<Index>(x / unit);
            const float* across = kernel + x % unit * taps - left;
            const float* down = kernel + y % unit * taps;
            for (Index j = 0; j < 2 * slices; j += lanes) {
                Vector weighted[taps];
                for (Index i = 0; i < taps; ++i)
                    weighted[i] = hn::Mul(hn::Load(d, waves[k].values + j), hn::Set(d, down[i]));
                for (Index column = std::max(left, columns.begin); column < std::min(left + taps, columns.end);
                     ++column) {
                    Cell* cells = grid + (column - columns.begin) * stride + y / unit;
                    const Vector weight = hn::Set(d, across[column]);
                    for (Index i = 0; i < taps; ++i)
                        hn::Store(hn::MulAdd(weighted[i], weight, hn::Load(d, cells[i].values + j)), d,
                                  cells[i].values + j);
                }
            }
        }
    }

    const FourierPlan& plan_;
    const ParallelRays& rays_;
    Index views_, columns_;
    Fft rowFft_, columnFft_, imageFft_;
    /// (view, wave), and (y, column): the grid, transformed along y.
    Cells waves_, half_;
};

} // namespace

void fourierStages(const FourierPlan& plan, const float* projections, float* volume) {
    const ParallelRays& rays = plan.rays;
    const Stages stages(plan);
    for (Index first = 0; first < rays.slices; first += slices) {
        const Range part{first, std::min(first + slices, rays.slices)};
        parallelFor(ceilDiv(std::ssize(rays.views), 2),
                    [&](Range pairs) { stages.transformRows(projections, part, pairs); });

        // The first columns hold the most waves, so the threads take them as they come.
        std::atomic<Index> taken = 0;
        parallelFor(ceilDiv(stages.columns(), columnsAtOnce), [&](Range /*any*/) {
            const Cells grid(columnsAtOnce * (plan.grid + 2 * taps + 1));
            const Cells result(plan.grid);
            for (Index column = taken.fetch_add(columnsAtOnce); column < stages.columns();
                 column = taken.fetch_add(columnsAtOnce)) {
                throwIfInterrupted();
                stages.transformColumns({column, std::min(column + columnsAtOnce, stages.columns())}, grid, result);
            }
        });
        parallelFor(ceilDiv(rays.height, 2), [&](Range pairs) {
            stages.transformImage(volume + first * rays.height * rays.width, part.size(), pairs);
        });
    }
}

} // namespace elsa::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::detail {

HWY_EXPORT(fourierStages);

void fourierFbp(const FourierPlan& plan, const float* projections, float* volume) {
    HWY_DYNAMIC_DISPATCH(fourierStages)(plan, projections, volume);
}

} // namespace elsa::detail
#endif
