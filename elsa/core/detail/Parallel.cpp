#include "elsa/core/detail/Parallel.h"

#include "elsa/core/Threads.h"

#include <algorithm>
#include <array>
#include <exception>
#include <numeric>

namespace elsa::detail {

void parallelFor(Index count, RangeFunction<void> body, Index grain) {
    const Index parts = std::min<Index>(threadCount(), count / std::max<Index>(grain, 1));
    if (parts <= 1) {
        body({0, count});
        return;
    }
    std::exception_ptr error;
#pragma omp parallel for schedule(static, 1)
    for (Index part = 0; part < parts; ++part) {
        try {
            body({count * part / parts, count * (part + 1) / parts});
        } catch (...) {
#pragma omp critical(elsaParallelFor)
            error = std::current_exception();
        }
    }
    if (error)
        std::rethrow_exception(error);
}

double parallelSum(Index count, RangeFunction<double> term) {
    std::array<double, 256> sums{};
    const Index parts = std::clamp<Index>(count / cheapGrain, 1, sums.size());
    parallelFor(parts, [&](Range mine) {
        for (Index part = mine.begin; part < mine.end; ++part)
            sums[part] = term({count * part / parts, count * (part + 1) / parts});
    });
    return std::accumulate(sums.begin(), sums.begin() + parts, 0.0);
}

} // namespace elsa::detail
