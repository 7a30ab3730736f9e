#pragma once

#include "elsa/core/Shape.h"

namespace elsa::detail {

/// A callable that takes a `Range`, by reference: unlike `std::function` it never allocates.
template <class Result>
class RangeFunction {
public:
    template <class F>
    RangeFunction(const F& function)
        : function_(&function),
          call_([](const void* f, Range range) -> Result { return (*static_cast<const F*>(f))(range); }) {}

    Result operator()(Range range) const { return call_(function_, range); }

private:
    const void* function_;
    Result (*call_)(const void*, Range);
};

/// Splits [0, count) into one range for each thread, of at least `grain` items. Exceptions reach the caller.
void parallelFor(Index count, RangeFunction<void> body, Index grain = 1);

/// Sums `term` over ranges that cover [0, count). The ranges do not depend on the number of threads, nor does the sum.
double parallelSum(Index count, RangeFunction<double> term);

/// The `grain` for work of a few operations an item.
inline constexpr Index cheapGrain = 4096;

} // namespace elsa::detail
