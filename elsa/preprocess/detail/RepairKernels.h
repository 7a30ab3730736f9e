#pragma once

// Repairs of rare faults, at any place. A mender first looks at each value with `suspects(line)(x)`, where a line is a
// row of a view. A line with a suspect then goes through `mend(line, counts)`, which counts its `kinds` of repairs.

#include "elsa/core/detail/Random.h"

#include <cstring>

namespace elsa::detail {

ELSA_HOST_DEVICE inline float largerOf(float a, float b) {
    return a < b ? b : a;
}

ELSA_HOST_DEVICE inline float smallerOf(float a, float b) {
    return b < a ? b : a;
}

/// Calls `work(begin, end)` for each run of places that pass the test.
template <class Test, class Work>
ELSA_HOST_DEVICE void forEachRun(Index size, const Test& test, const Work& work) {
    for (Index begin = 0; begin < size; ++begin) {
        Index end = begin;
        while (end < size && test(end))
            ++end;
        if (end > begin)
            work(begin, end);
        begin = end;
    }
}

/// The upper median of values that are not negative. It finds their bits byte by byte, and so needs no copy of them.
template <class At>
ELSA_HOST_DEVICE float medianAlong(Index count, const At& at) {
    std::uint32_t found = 0, known = 0;
    auto rank = static_cast<std::uint32_t>(count / 2);
    for (int shift = 24; shift >= 0; shift -= 8) {
        std::uint32_t counts[256] = {};
        for (Index i = 0; i < count; ++i) {
            const float value = at(i);
            std::uint32_t bits = 0;
            memcpy(&bits, &value, sizeof bits);
            if ((bits & known) == found)
                ++counts[bits >> shift & 255];
        }
        std::uint32_t byte = 0;
        for (; rank >= counts[byte]; ++byte)
            rank -= counts[byte];
        found |= byte << shift;
        known |= 255U << shift;
    }
    float median = 0;
    memcpy(&median, &found, sizeof median);
    return median;
}

/// Subtracts the dark and divides by the beam as it looks at a value.
struct FlatFieldMender {
    enum Kind { Dead, Dropped, Floored };
    static constexpr Index kinds = 3;

    ELSA_HOST_DEVICE auto suspects(Index line) const {
        const Index row = line % rows;
        return [own = values + line * columns, dark = darks + row * columns, beam = beams + row * columns,
                low = lows[row]](Index x) {
            const float signal = own[x] - dark[x], share = signal / beam[x];
            own[x] = share;
            // Without a branch, so that a line's loop fills vectors.
            return static_cast<int>(signal < low) | static_cast<int>(!(fabsf(share) < 1e30F));
        };
    }

    ELSA_HOST_DEVICE void mend(Index line, float* counts) const {
        float* own = values + line * columns;
        const float* beam = beams + line % rows * columns;
        const float least = floors[line % rows], low = lows[line % rows];
        for (Index x = 0; x < columns; ++x)
            if (!(fabsf(own[x]) < 1e30F)) {
                own[x] = NAN;
                ++counts[Dead];
            }
        // Chance does not leave a pixel without a count between two that have thirty.
        const auto bright = [&](Index x) {
            return x < 0 || x >= columns || own[x] * beam[x] > largerOf(60 * least, 20 * low);
        };
        forEachRun(
            columns, [&](Index x) { return own[x] < low / beam[x]; },
            [&](Index begin, Index end) {
                const bool dropped = end - begin <= 3 && end - begin < columns && bright(begin - 1) && bright(end);
                for (Index x = begin; x < end; ++x)
                    if (dropped || own[x] < least / beam[x]) {
                        ++counts[dropped ? Dropped : Floored];
                        own[x] = dropped ? NAN : least / beam[x];
                    }
            });
        // Straight lines across the gaps.
        forEachRun(
            columns, [&](Index x) { return !(fabsf(own[x]) < INFINITY); },
            [&](Index begin, Index end) {
                const float left = begin > 0 ? own[begin - 1] : end < columns ? own[end] : blank;
                const float rise = end < columns ? own[end] - left : 0;
                for (Index x = begin; x < end; ++x)
                    own[x] = left + rise * static_cast<float>(x - begin + 1) / static_cast<float>(end - begin + 1);
            });
    }

    float* values;
    /// By pixel, and by row: the least signal above the dark, and the most that the read noise alone gives.
    const float *darks, *beams, *floors, *lows;
    Index rows, columns;
    /// For a line without any value.
    float blank;
};

/// The root of the transmission has the same noise everywhere.
struct Brightness {
    ELSA_HOST_DEVICE void operator()(Index i) const { bright[i] = attenuation ? -values[i] : sqrtf(values[i]); }

    const float* values;
    float* bright;
    bool attenuation;
};

/// For each line: how far a zinger stands out at least.
struct ZingerBars {
    ELSA_HOST_DEVICE void operator()(Index line) const {
        const float* row = bright + line * columns;
        const float bend =
            medianAlong(columns - 2, [&](Index x) { return fabsf(row[x] - 2 * row[x + 1] + row[x + 2]); });
        float darkest = row[0], brightest = row[0];
        for (Index x = 0; attenuation && x < columns; ++x) {
            darkest = smallerOf(darkest, row[x]);
            brightest = largerOf(brightest, row[x]);
        }
        // An edge row has fewer neighbours to show a fine detail of the object as one.
        const float contrast = rows > 1 && (line % rows == 0 || line % rows == rows - 1) ? 0.1F : 0.05F;
        const float level = attenuation ? brightest - darkest : medianAlong(columns, [&](Index x) { return row[x]; });
        bars[line] = largerOf(5 * static_cast<float>(1.4826 * bend) / sqrtf(6), contrast * level);
    }

    const float* bright;
    float* bars;
    Index rows, columns;
    bool attenuation;
};

/// A zinger stands far above the third brightest of its eight neighbours, measured by the noise and by how much they
/// differ. Lines have at least 5 columns.
struct ZingerMender {
    static constexpr Index kinds = 1;

    ELSA_HOST_DEVICE auto suspects(Index line) const {
        return [this, line, y = line % rows](Index x) { return static_cast<int>(standsOut(line, y, x)); };
    }

    ELSA_HOST_DEVICE void mend(Index line, float* counts) const {
        const Index y = line % rows;
        for (Index x = 0; x < columns; ++x) {
            if (!standsOut(line, y, x))
                continue;
            float around[8];
            for (int count = 0; count < 8; ++count) {
                const int place = count < 4 ? count : count + 1;
                const float value = beside(line, y, x, place / 3 - 1, place % 3 - 1);
                int at = count;
                for (; at > 0 && around[at - 1] > value; --at)
                    around[at] = around[at - 1];
                around[at] = value;
            }
            if (bright[line * columns + x] - around[5] <= largerOf(bars[line], 2 * (around[5] - around[1])))
                continue;
            const float middle = (around[3] + around[4]) / 2;
            values[line * columns + x] = attenuation ? -middle : middle * middle;
            ++counts[0];
        }
    }

    ELSA_HOST_DEVICE bool standsOut(Index line, Index y, Index x) const {
        const float darkest = smallerOf(smallerOf(beside(line, y, x, 0, -1), beside(line, y, x, 0, 1)),
                                        smallerOf(beside(line, y, x, -1, 0), beside(line, y, x, 1, 0)));
        return bright[line * columns + x] - darkest > bars[line];
    }

    /// Beyond the frame's edge, pixels along the row stand in.
    ELSA_HOST_DEVICE float beside(Index line, Index y, Index x, Index down, Index right) const {
        const bool inside = y + down >= 0 && y + down < rows;
        const Index along = inside ? right : right == 0 ? 2 * down : right * (down < 0 && rows == 1 ? 2 : 1);
        return bright[(line + (inside ? down : 0)) * columns +
                      (x + along >= 0 && x + along < columns ? x + along : x - along)];
    }

    float* values;
    const float *bright, *bars;
    Index rows, columns;
    bool attenuation;
};

/// On a machine, the first of a line's counts marks it until it is mended.
template <class Mender>
struct MarkLines {
    ELSA_HOST_DEVICE void operator()(Index line, Index x) const {
        if (mender.suspects(line)(x) != 0)
            counts[line * Mender::kinds] = 1;
    }

    Mender mender;
    float* counts;
};

template <class Mender>
struct MendLines {
    ELSA_HOST_DEVICE void operator()(Index line) const {
        if (float* own = counts + line * Mender::kinds; own[0] != 0) {
            own[0] = 0;
            mender.mend(line, own);
        }
    }

    Mender mender;
    float* counts;
};

struct SumOverViews {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        sums[i] = 0;
        for (Index view = 0; view < views; ++view)
            sums[i] += counts[view * each + i];
    }

    const float* counts;
    double* sums;
    Index views, each;
};

} // namespace elsa::detail
