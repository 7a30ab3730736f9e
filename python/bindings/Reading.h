#pragma once

// The command's flags as keywords.

#include "elsa/core/detail/Text.h"
#include "elsa/pipeline/detail/Settings.h"
#include "python/bindings/Casters.h"

namespace elsa::python {

/// Raises `TypeError` for a keyword that the task lacks, or a value of another type. None is as if it were not given.
detail::Arguments argumentsFrom(const nb::kwargs& keywords, detail::Task task);

/// "center: float | str | None = None, ...", for a signature.
std::string keywordsOf(detail::Task task);

inline auto toNumpy(std::vector<double> values) {
    return nb::ndarray<nb::numpy, double>(values.data(), {values.size()}).cast(nb::rv_policy::copy);
}

} // namespace elsa::python
