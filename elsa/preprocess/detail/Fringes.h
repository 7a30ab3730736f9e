#pragma once

#include "elsa/core/DataContainer.h"

namespace elsa::detail {

/// Whether line integrals (view, row, column) dip below the air's just outside the object. Phase contrast and a
/// detector's own sharpening do that, but absorption cannot. Without air beside the object it is false.
bool showsFringes(const DataContainer<float>& lines);

} // namespace elsa::detail
