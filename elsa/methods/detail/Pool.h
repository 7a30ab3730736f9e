#pragma once

#include "elsa/core/Shape.h"

#include <functional>
#include <span>

namespace elsa::detail {

/// One of several parts of a job, each with a sample of its own, which put their figures together. All make the same
/// calls in the same order. By default it is alone.
struct Pool {
    Index part = 0, parts = 1;
    /// Replaces each value by its sum over the parts.
    std::function<void(std::span<double>)> sum = [](std::span<double>) {};
    /// Everyone's values, part after part.
    std::function<std::vector<double>(const std::vector<double>&)> joined = std::identity();
};

} // namespace elsa::detail
