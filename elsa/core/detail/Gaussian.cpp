#include "elsa/core/detail/Gaussian.h"

#include "elsa/core/detail/Mirrored.h"
#include "elsa/core/detail/Parallel.h"

#include <cmath>
#include <numeric>

namespace elsa::detail {

std::vector<float> gaussianTaps(double deviation) {
    const auto reach = static_cast<Index>(std::ceil(3 * deviation));
    std::vector<float> taps(2 * reach + 1, 1);
    for (Index i = 1; i <= reach; ++i)
        taps[reach - i] = taps[reach + i] = static_cast<float>(std::exp(-0.5 * std::pow(i / deviation, 2)));
    const float sum = std::accumulate(taps.begin(), taps.end(), 0.0F);
    for (float& tap : taps)
        tap /= sum;
    return taps;
}

DataContainer<float> blurredAlong(const DataContainer<float>& values, Index axis, double deviation) {
    axis += axis < 0 ? values.rank() : 0;
    const Index length = values.shape(axis);
    const Index inner = elementCount({values.shape().begin() + axis + 1, values.shape().end()});
    const std::vector<float> taps = gaussianTaps(deviation);
    const Index reach = std::ssize(taps) / 2;
    DataContainer<float> result(values.descriptor());
    const auto add = [](float* to, const float* from, Index count, float tap) {
        for (Index i = 0; i < count; ++i)
            to[i] += tap * from[i];
    };
    if (inner > 1) {
        parallelFor(values.size() / inner, [&](Range lines) {
            for (Index line = lines.begin; line < lines.end; ++line)
                for (Index k = -reach, at = line % length; k <= reach; ++k)
                    add(&result[line * inner], &values[(line - at + mirrored(at + k, length)) * inner], inner,
                        taps[k + reach]);
        });
        return result;
    }
    parallelFor(values.size() / length, [&](Range lines) {
        std::vector<float> padded(length + 2 * reach);
        for (Index line = lines.begin; line < lines.end; ++line) {
            for (Index i = 0; i < std::ssize(padded); ++i)
                padded[i] = values[line * length + mirrored(i - reach, length)];
            for (Index k = 0; k < std::ssize(taps); ++k)
                add(&result[line * length], &padded[k], length, taps[k]);
        }
    });
    return result;
}

DataContainer<float> blurredImages(const DataContainer<float>& values, double deviation) {
    return blurredAlong(blurredAlong(values, -1, deviation), -2, deviation);
}

} // namespace elsa::detail
