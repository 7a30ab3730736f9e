#include "elsa/learned/detail/Fallback.h"

#include "elsa/core/detail/Mirrored.h"
#include "elsa/learned/detail/Assessment.h"

#include <cmath>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

Array blurredSlice(Array slice, double width) {
    const auto reach = static_cast<Index>(std::ceil(3 * width));
    // Each pass blurs along the rows, and transposes.
    for (int pass = 0; pass < 2; ++pass) {
        Array sum({slice.shape(1), slice.shape(0)});
        float total = 0;
        for (Index offset = -reach; offset <= reach; ++offset) {
            const auto tap = static_cast<float>(std::exp(-0.5 * std::pow(offset / width, 2)));
            total += tap;
            for (Index x = 0; x < slice.shape(1); ++x) {
                const Index from = mirrored(x + offset, slice.shape(1));
                for (Index y = 0; y < slice.shape(0); ++y)
                    sum[x * slice.shape(0) + y] += tap * slice[y * slice.shape(1) + from];
            }
        }
        slice = sum * (1 / total);
    }
    return slice;
}

} // namespace

void Fallback::mixInto(Array& result, const Array& noisy) const {
    (result *= static_cast<float>(1 - share)) += blurredSlice(noisy, width) * static_cast<float>(share);
}

Fallback chooseFallback(const Array& parts, Index z, Index voxels) {
    const double signal = signalShare(parts, z);
    // The object weighs as much as so many clean voxels, and a network needs some hundreds.
    const double worth = std::max(signal, 0.02) * static_cast<double>(voxels);
    Fallback best{.share = 1 / (1 + std::pow(worth / 700, 2))};
    if (signal > 0.3 || best.share < 0.1)
        return {};

    // By Stein's estimate, with the noise that the splits' differences show.
    const Array mean = meanOfSplits(parts, z);
    const auto splits = static_cast<double>(parts.shape(0));
    double least = INFINITY;
    for (int step = 0; step < 13; ++step) {
        const double width = 0.75 * std::exp2(step / 4.0);
        const Array removed = mean - blurredSlice(mean, width);
        double risk = dot(removed, removed);
        for (Index split = 0; split < parts.shape(0); ++split) {
            const Array noise = parts.slice(split).slice(z) - mean;
            risk += 2 * dot(noise, blurredSlice(noise, width)) / (splits * (splits - 1));
        }
        best.width = risk < least ? width : best.width;
        least = std::min(least, risk);
    }
    return best;
}

} // namespace elsa::detail
