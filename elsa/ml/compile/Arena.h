#pragma once

#include "elsa/ml/backend/Stream.h"

namespace elsa::ml::detail {

/// Gives the values of the arena, and the derived ones, their offsets. Values of the arena share memory if their
/// lifetimes do not overlap, or if a step may run in place and is the last to read its input.
void placeValues(Program& program, bool sharedByThreads);

} // namespace elsa::ml::detail
