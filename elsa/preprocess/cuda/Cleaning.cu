#include "elsa/compute/cuda/KernelTable.h"
#include "elsa/compute/detail/ArrayKernels.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/RepairKernels.h"

namespace elsa::detail {

extern const bool cleaningKernels =
    listKernels<NegativeLogarithm, ApplyQuartic, Unbias, InLines<SubtractLevels>, InLines<DivideByDrift>,
                InLines<AverageSquares>, InLines<AverageSectors>, InLines<RescaleColumns>, InLines<WeighColumns>,
                InLines<TurnUpright>, InLines<MarkLines<FlatFieldMender>>, MendLines<FlatFieldMender>,
                InLines<MarkLines<ZingerMender>>, MendLines<ZingerMender>, Brightness, ZingerBars, SumOverViews>();

} // namespace elsa::detail
