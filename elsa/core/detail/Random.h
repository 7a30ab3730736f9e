#pragma once

#include "elsa/core/Shape.h"

#include <cmath>
#include <cstdint>
#include <numbers>

#ifdef __CUDACC__
#define ELSA_HOST_DEVICE __host__ __device__
#else
#define ELSA_HOST_DEVICE
#endif

namespace elsa::detail {

/// SplitMix64, keyed: a draw depends on the seed and on the keys given to `fork`, never on what was drawn elsewhere.
/// Unlike the standard distributions, it gives the same numbers with every standard library.
class Random {
public:
    ELSA_HOST_DEVICE explicit Random(std::uint64_t seed) : state_(mix(seed + increment)) {}

    /// An independent generator for one key, such as a step, a layer or a sample.
    ELSA_HOST_DEVICE Random fork(std::uint64_t key) const { return Random(state_ ^ mix(key + increment)); }

    ELSA_HOST_DEVICE std::uint64_t bits() { return mix(state_ += increment); }
    /// In [0, 1).
    ELSA_HOST_DEVICE double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
    ELSA_HOST_DEVICE double uniform(double low, double high) { return low + (high - low) * uniform(); }
    /// In [0, count).
    ELSA_HOST_DEVICE Index below(Index count) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(count)); }

    double normal() {
        const double radius = std::sqrt(-2 * std::log(1 - uniform()));
        return radius * std::cos(2 * std::numbers::pi * uniform());
    }

private:
    static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

    ELSA_HOST_DEVICE static std::uint64_t mix(std::uint64_t z) {
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }

    std::uint64_t state_;
};

} // namespace elsa::detail
