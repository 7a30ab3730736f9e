#pragma once

// The kernels of the stages that may run at any place. Those with two indices are for `Place::eachInLines`, where a
// line is a row of a view.

#include "elsa/core/detail/Cubic.h"

namespace elsa::detail {

struct NegativeLogarithm {
    ELSA_HOST_DEVICE void operator()(Index i) const { values[i] = 0 - logf(values[i]); }

    float* values;
};

struct ApplyQuartic {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        const float p = values[i];
        values[i] = terms[0] + p * (terms[1] + p * (terms[2] + p * (terms[3] + p * terms[4])));
    }

    float* values;
    float terms[5];
};

/// Adds half a count to line integrals, of which `scale` times is the logarithm of a share of `beam` counts.
struct Unbias {
    ELSA_HOST_DEVICE void operator()(Index i) const {
        // The flat field has raised no count to half a count.
        const float exponent = scale * lines[i];
        const float count = beam * expf(exponent < -20 ? 20 : -exponent);
        lines[i] = logf(beam / (0.5F + (count < 0.5F ? 0 : count < 1 ? 2 * count - 1 : count))) / scale;
    }

    float* lines;
    float beam, scale;
};

/// Its lines are whole frames.
struct SubtractLevels {
    ELSA_HOST_DEVICE void operator()(Index view, Index i) const { values[view * frame + i] -= levels[view]; }

    float* values;
    const float* levels;
    Index frame;
};

/// Its lines are whole frames. Each is divided by a blend of two ratios that follow each other.
struct DivideByDrift {
    struct Blend {
        Index first;
        float share;
    };

    ELSA_HOST_DEVICE void operator()(Index view, Index i) const {
        const float* before = ratios + blends[view].first * frame;
        values[view * frame + i] /= before[i] + blends[view].share * (before[frame + i] - before[i]);
    }

    float* values;
    const float* ratios;
    const Blend* blends;
    Index frame;
};

/// From lines of `width` to a `down`-th as many of `columns`.
struct AverageSquares {
    ELSA_HOST_DEVICE void operator()(Index line, Index x) const {
        float mean = 0;
        for (Index y = line * down; y < (line + 1) * down; ++y) {
            float sum = 0;
            for (Index i = x * across; i < (x + 1) * across; ++i)
                sum += values[y * width + i];
            mean += 1 / static_cast<float>(across * down) * sum;
        }
        means[line * columns + x] = mean;
    }

    const float* values;
    float* means;
    Index width, columns, across, down;
};

/// The means (row, column, sector) of equal runs of the views in an order. Its lines are the sectors, each a frame.
struct AverageSectors {
    ELSA_HOST_DEVICE void operator()(Index sector, Index i) const {
        const Index first = sector * views / sectors, end = (sector + 1) * views / sectors;
        double sum = 0;
        for (Index place = first; place < end; ++place)
            sum += values[order[place] * frame + i];
        means[i * sectors + sector] = sum / static_cast<double>(end - first);
    }

    const float* values;
    const Index* order;
    double* means;
    Index views, sectors, frame;
};

/// Its lines are some rows of each frame, with a gain and an offset for each of their pixels.
struct RescaleColumns {
    ELSA_HOST_DEVICE void operator()(Index view, Index i) const {
        values[view * frame + i] = static_cast<float>(gains[i] * values[view * frame + i] - offsets[i]);
    }

    float* values;
    const double* gains;
    const double* offsets;
    Index frame;
};

/// From lines of `columns` to wider ones, in which they start at `first`. The weights are those of the wider ones.
struct WeighColumns {
    ELSA_HOST_DEVICE void operator()(Index line, Index x) const {
        to[line * width + x] = x >= first && x < first + columns ? weights[x] * from[line * columns + x - first] : 0;
    }

    const float* from;
    float* to;
    const float* weights;
    Index columns, width, first;
};

/// Where the pixels of an upright detector lie on one that is tilted and slanted.
struct TurnedDetector {
    struct Spot {
        double column, row;
    };
    /// Cubic, with the rows as offsets into a frame.
    struct Taps {
        ELSA_HOST_DEVICE float sumIn(const float* frame) const {
            float sum = 0;
            for (int j = 0; j < 4; ++j)
                for (int k = 0; k < 4; ++k)
                    sum += down[j] * across[k] * frame[rows[j] + columns[k]];
            return sum;
        }

        Index rows[4], columns[4];
        float down[4], across[4];
    };

    ELSA_HOST_DEVICE Spot spotOf(Index row, Index column) const {
        const double right = static_cast<double>(column) - center;
        const double across = right / (slantCosine - right * keystone);
        const double along = (static_cast<double>(row) - centerRow) * (1 + across * keystone);
        return {center + across * cosine + along * sine, centerRow - across * sine + along * cosine};
    }

    /// For frames of this size that start with the row `top`.
    ELSA_HOST_DEVICE Taps tapsOf(Index row, Index column, Index top, Index height, Index width) const {
        const Spot spot = spotOf(row, column);
        const double x = floor(spot.column), y = floor(spot.row);
        const auto within = [](Index at, Index count) { return at < 0 ? 0 : at < count ? at : count - 1; };
        Taps taps{};
        for (int k = 0; k < 4; ++k) {
            taps.columns[k] = within(static_cast<Index>(x) - 1 + k, width);
            taps.rows[k] = within(static_cast<Index>(y) - 1 + k - top, height) * width;
            taps.across[k] = cubicWeight(k, static_cast<float>(spot.column - x));
            taps.down[k] = cubicWeight(k, static_cast<float>(spot.row - y));
        }
        return taps;
    }

    double center, centerRow, cosine, sine, slantCosine, keystone;
};

/// From frames of `height` rows from `top` on to those of `rows` from `first` on. Its lines are these rows, since all
/// views share a pixel's taps.
struct TurnUpright {
    static constexpr Index viewsAtOnce = 32;

    ELSA_HOST_DEVICE void operator()(Index line, Index x) const {
        const Index row = line % rows, start = line / rows * viewsAtOnce;
        const TurnedDetector::Taps taps = detector.tapsOf(first + row, x, top, height, width);
        for (Index view = start; view < start + viewsAtOnce && view < views; ++view)
            to[(view * rows + row) * width + x] = taps.sumIn(from + view * height * width);
    }

    TurnedDetector detector;
    const float* from;
    float* to;
    Index views, top, height, first, rows, width;
};

} // namespace elsa::detail
