#include "elsa/ml/backend/device/GpuLinks.h"

namespace elsa::ml::detail::device {

GpuLinks* elsaLinkGpus(const std::vector<GpuLinks::Member>& /*members*/, const Communicator& ranks) {
    // What a rank says whose NCCL does not load.
    ranks.gather("");
    return nullptr;
}

} // namespace elsa::ml::detail::device
