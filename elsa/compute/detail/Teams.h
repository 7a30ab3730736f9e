#pragma once

// Kernels whose threads work in teams, which on a GPU are blocks with shared memory.

#include "elsa/core/detail/Random.h"

#include <cstring>
#include <vector>

namespace elsa::detail {

inline constexpr int teamThreads = 256;

/// The kernel for `Place::each` that is called for each team. In each of `Work::rounds()`, all its threads first
/// `stage` values into a `Work::Shared`, and then `use` any of them. A thread keeps its state in a `Work::Own`, from
/// `start` to `finish`.
template <class Work>
struct InTeams {
    /// On the host. What a round has not staged is NaN.
    void operator()(Index team) const {
        std::vector<typename Work::Own> owns;
        owns.reserve(teamThreads);
        for (int thread = 0; thread < teamThreads; ++thread)
            owns.push_back(work.start(team, thread));
        typename Work::Shared shared;
        for (int round = 0; round < work.rounds(); ++round) {
            std::memset(&shared, 0xFF, sizeof shared);
            for (int thread = 0; thread < teamThreads; ++thread)
                work.stage(owns[thread], thread, round, shared);
            for (auto& own : owns)
                work.use(own, round, shared);
        }
        for (const auto& own : owns)
            work.finish(own);
    }

    Work work;
};

/// A thread's voxel, where each team takes a box of these sides and the teams run along x first. With `Slices`, it is
/// the first of so many above each other. It may lie beyond the volume.
template <int Width, int Height, int Depth, int Slices = 1>
struct TeamVoxel {
    static_assert(Width * Height * Depth == teamThreads * Slices);

    static Index teams(Index width, Index height, Index depth) {
        return ((width + Width - 1) / Width) * ((height + Height - 1) / Height) * ((depth + Depth - 1) / Depth);
    }

    ELSA_HOST_DEVICE static TeamVoxel of(Index team, int thread, Index width, Index height) {
        const Index across = (width + Width - 1) / Width, down = (height + Height - 1) / Height;
        const auto left = static_cast<int>(team % across) * Width,
                   top = static_cast<int>(team / across % down) * Height;
        const auto first = static_cast<int>(team / across / down) * Depth;
        return {left + thread % Width,
                top + thread / Width % Height,
                first + thread / Width / Height * Slices,
                static_cast<float>(left) + (Width - 1) / 2.0F,
                static_cast<float>(top) + (Height - 1) / 2.0F,
                static_cast<float>(first) + (Depth - 1) / 2.0F};
    }

    int x, y, z;
    /// Of the team's box.
    float middleX, middleY, middleZ;
};

/// The first of `count` whole numbers around a place, which may be anything.
ELSA_HOST_DEVICE inline int windowAround(float middle, int count) {
    return static_cast<int>(floorf(fminf(fmaxf(middle, -1e8F), 1e8F))) + 1 - count / 2;
}

/// A value that no thread writes. A GPU reads it through its texture cache.
ELSA_HOST_DEVICE inline float readOnly(const float* value) {
#ifdef __CUDA_ARCH__
    return __ldg(value);
#else
    return *value;
#endif
}

} // namespace elsa::detail
