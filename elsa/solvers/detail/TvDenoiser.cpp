#include "elsa/solvers/detail/TvDenoiser.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/Threads.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/solvers/detail/TvKernels.h"
#include "elsa/solvers/detail/TvRows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace elsa::detail {

namespace {

/// All steps for one slice that stands alone. Each follows a row behind the one before it, so the rows stay in the
/// cache.
void sweep(const TvArrays& arrays, Index z, Index steps) {
    for (Index front = 0; front < arrays.height + steps; ++front) {
        throwIfInterrupted();
        const auto rowAt = [&](Index y) {
            return y >= 0 && y < arrays.height ? Range{z * arrays.height + y, z * arrays.height + y + 1} : Range{};
        };
        for (Index step = 0; step <= steps; ++step) {
            cleanRows(arrays, rowAt(front - step));
            if (step < steps)
                moveDualRows(arrays, rowAt(front - step - 1));
        }
    }
}

} // namespace

TvDenoiser::TvDenoiser(const Shape& shape, double weight, const Bounds& bounds, bool acrossSlices, Place place)
    : place_(std::move(place)), weight_(static_cast<float>(weight)), lowest_(static_cast<float>(bounds.low)),
      highest_(static_cast<float>(bounds.high)), right_(place_.zeros(shape)), down_(place_.zeros(shape)),
      deep_(acrossSlices ? place_.zeros(shape) : DataContainer<float>()) {}

void TvDenoiser::applyOnMachine(const DataContainer<float>& noisy, Index steps, float rate,
                                DataContainer<float>& clean) {
    const TvDual dual{{noisy.shape(0), noisy.shape(1), noisy.shape(2)}, right_.data(), down_.data(), deep_.data()};
    for (Index step = 0; step <= steps; ++step) {
        throwIfInterrupted();
        place_.each(CleanByDual{dual, noisy.data(), clean.data(), weight_, lowest_, highest_}, noisy.size());
        place_.each(MoveDual{dual, clean.data(), rate}, step < steps ? noisy.size() : 0);
    }
}

void TvDenoiser::apply(const DataContainer<float>& noisy, Index steps, DataContainer<float>& clean) {
    const float rate = weight_ > 0 ? 1 / (deep_.empty() ? 4.1F : 6.1F) / weight_ : 0;
    if (!place_.onHost())
        return applyOnMachine(noisy, steps, rate, clean);
    const Index depth = noisy.shape(0), height = noisy.shape(1);
    const TvArrays arrays{depth,        height,       noisy.shape(2), noisy.data(), clean.data(), right_.data(),
                          down_.data(), deep_.data(), weight_,        lowest_,      highest_,     rate};
    if (deep_.empty() && depth >= 2 * threadCount() - 1) {
        parallelFor(depth, [&](Range slices) {
            for (Index z = slices.begin; z < slices.end; ++z)
                sweep(arrays, z, steps);
        });
        return;
    }
    for (Index step = 0; step <= steps; ++step) {
        throwIfInterrupted();
        parallelFor(depth * height, [&](Range rows) { cleanRows(arrays, rows); });
        parallelFor(step < steps ? depth * height : 0, [&](Range rows) { moveDualRows(arrays, rows); });
    }
}

double TvDenoiser::variationOf(const DataContainer<float>& x) const {
    if (!place_.onHost())
        return place_.sum(GradientLengths{{x.shape(0), x.shape(1), x.shape(2)}, x.data()}, x.size());
    const Index height = x.shape(1);
    const Index width = x.shape(2);
    std::vector<double> sums(x.shape(0) * height);
    parallelFor(std::ssize(sums), [&](Range rows) {
        for (Index row = rows.begin; row < rows.end; ++row) {
            const float* line = &x[row * width];
            const float* below = row % height + 1 < height ? line + width : line;
            const float* after = row / height + 1 < x.shape(0) ? line + width * height : line;
            float sum = std::hypot(below[width - 1] - line[width - 1], after[width - 1] - line[width - 1]);
#pragma omp simd reduction(+ : sum)
            for (Index i = 0; i < width - 1; ++i) {
                const float a = line[i + 1] - line[i], b = below[i] - line[i], c = after[i] - line[i];
                sum += std::sqrt(a * a + b * b + c * c);
            }
            sums[row] = sum;
        }
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
}

} // namespace elsa::detail
