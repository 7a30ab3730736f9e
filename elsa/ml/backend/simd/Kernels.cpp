#include "elsa/ml/backend/simd/Kernels.h"

#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Simd.h"
#include "elsa/ml/backend/simd/Lookahead.h"
#include "elsa/ml/graph/detail/Common.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elsa/ml/backend/simd/Kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace elsa::ml::detail::simd::HWY_NAMESPACE {
namespace {

// In the order in which they build on each other.
#include "elsa/ml/backend/simd/Product-inl.h"

#include "elsa/ml/backend/simd/Doubling-inl.h"
#include "elsa/ml/backend/simd/Gate-inl.h"
#include "elsa/ml/backend/simd/Halving-inl.h"
#include "elsa/ml/backend/simd/Narrow-inl.h"
#include "elsa/ml/backend/simd/Planar-inl.h"
#include "elsa/ml/backend/simd/Transforms-inl.h"
#include "elsa/ml/backend/simd/Winograd-inl.h"

} // namespace

const Kernels* table() {
    static const Kernels all{lanes,
                             hwy::TargetName(HWY_TARGET),
                             planWinograd,
                             packWinograd,
                             winograd,
                             narrowScratch,
                             widen,
                             narrow,
                             correlate,
                             doublingScratch,
                             doubleSize,
                             halveSize,
                             doublingGradients,
                             halve,
                             halvingGradient,
                             planar,
                             gate,
                             gateGradients};
    return &all;
}

} // namespace elsa::ml::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace elsa::ml::detail::simd {

HWY_EXPORT(table);

const Kernels& kernels() {
    return *HWY_DYNAMIC_DISPATCH(table)();
}

} // namespace elsa::ml::detail::simd
#endif
