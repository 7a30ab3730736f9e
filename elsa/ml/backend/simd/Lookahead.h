#pragma once

#include "elsa/core/Shape.h"

#include <array>

namespace elsa::ml::detail::simd {

/// Fetches what a kernel will need next, at an even pace through its present work. A burst of prefetches would stall
/// the arithmetic, and the processor's own stop while that runs from the cache. No address is dereferenced.
class Lookahead {
public:
    void clear() {
        count_ = next_ = lines_ = credit_ = 0;
        at_ = end_ = nullptr;
    }

    /// What no longer fits the list is not fetched.
    void add(const float* first, Index floats) {
        if (count_ > 0 && runs_[count_ - 1].end == first)
            runs_[count_ - 1].end += floats;
        else if (count_ < std::ssize(runs_))
            runs_[count_++] = {first, first + floats};
        lines_ += floats / line + 1;
    }

    /// Work is counted in multiplications of vectors.
    void spreadOver(Index work) { rate_ = lines_ * whole / work + 1; }

    [[gnu::always_inline]] void advance(Index work) {
        credit_ += rate_ * work;
        const float* at = at_;
        for (Index lines = credit_ >> fractionBits; lines > 0; --lines, at += line) {
            if (at >= end_) [[unlikely]] {
                if (next_ == count_)
                    break;
                at = runs_[next_].first;
                end_ = runs_[next_++].end;
            }
            __builtin_prefetch(at);
        }
        credit_ &= whole - 1;
        at_ = at;
    }

private:
    static constexpr Index line = 16, fractionBits = 16, whole = 1 << fractionBits;

    struct Run {
        const float *first, *end;
    };

    std::array<Run, 256> runs_;
    Index count_ = 0, next_ = 0, lines_ = 0;
    /// In fractions of a line.
    Index rate_ = 0, credit_ = 0;
    const float *at_ = nullptr, *end_ = nullptr;
};

} // namespace elsa::ml::detail::simd
