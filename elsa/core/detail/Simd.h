#pragma once

// Include this before Highway. Kernels are compiled for these instruction sets, and one is chosen at run time.
// Scalable vectors are left out, because the kernels keep arrays of vectors.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
