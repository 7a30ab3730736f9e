#include "elsa/compute/cuda/KernelTable.h"
#include "elsa/projectors/detail/FeldkampKernels.h"
#include "elsa/projectors/detail/GriddingKernels.h"
#include "elsa/projectors/detail/RayKernels.h"
#include "elsa/projectors/detail/TraceKernels.h"

namespace elsa::detail {

extern const bool projectorKernels =
    listKernels<SumRays, InTeams<SumViews>, PackRows, UnpackRows, ApplyResponse, PadLines, FilterWaves, GatherWaves,
                CropImages, PadImages, SampleWaves, CropLines, TraceRays, InTeams<GatherRays>, WeighFrames,
                InTeams<AddFrames>, GatherVoxels, GatherUpright>();

} // namespace elsa::detail
