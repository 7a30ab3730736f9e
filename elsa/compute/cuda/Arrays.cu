#include "elsa/compute/cuda/KernelTable.h"
#include "elsa/compute/detail/ArrayKernels.h"

namespace elsa::detail {

extern const bool arrayKernels =
    listKernels<Fill<float>, Mix<float>, Reduce<InnerProduct<float>>, Reduce<ScaledValues<float>>,
                Reduce<ScaledValues<double>>, ConvolveAlong, CopyRuns, CopyBox>();

} // namespace elsa::detail
