#pragma once

// What makes two runs, or two ranks, the same job.

#include "elsa/pipeline/detail/Journal.h"
#include "elsa/settings/detail/Request.h"

namespace elsa::detail {

Journal::Identity identityOf(const Scan& scan, const Request& request);

/// All ranks.
void requireSameOnAllRanks(const Scan& scan, const Request& request);

} // namespace elsa::detail
