#pragma once

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <string>

namespace elsa::test {

/// Runs `check` with our kernels limited to each instruction set that they are built for and this machine has.
template <class F>
void forEachInstructionSet(const F& check) {
    const std::int64_t supported = hwy::SupportedTargets();
    for (const std::int64_t target : {HWY_AVX3, HWY_AVX2, HWY_SSE2, HWY_NEON_WITHOUT_AES}) {
        if ((supported & target) == 0)
            continue;
        INFO(std::string(hwy::TargetName(target)));
        hwy::SetSupportedTargetsForTest(target);
        check();
        hwy::SetSupportedTargetsForTest(0);
    }
}

} // namespace elsa::test
