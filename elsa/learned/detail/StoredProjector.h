#pragma once

// A projector as a model file holds it. The keys are a part of the file format.

#include "elsa/ml/graph/Config.h"
#include "elsa/projectors/Projector.h"

namespace elsa::detail {

ml::Config storeProjector(const Projector& projector);
/// On the CPU. Throws `InputError` for values that make none.
Projector restoreProjector(const ml::Config& config);

/// The first value in which a scan differs from what a model was made for, in words. Nothing if they agree as closely
/// as a scanner repeats itself.
std::optional<std::string> differenceBetween(const Projector& ofModel, const Projector& ofScan);

} // namespace elsa::detail
