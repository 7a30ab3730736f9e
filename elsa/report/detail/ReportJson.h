#pragma once

#include "elsa/ml/training/detail/Json.h"
#include "elsa/report/Report.h"

namespace elsa::detail {

/// What --json prints, and what the page shows.
ml::detail::Json jsonOf(const Report& report);

/// On one line. Paths in warnings need not be UTF-8.
std::string printed(const ml::detail::Json& json);

/// Without the rounding errors of radians.
double degrees(double angle);

} // namespace elsa::detail
