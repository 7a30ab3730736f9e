#include "elsa/restoration/detail/Restorer.h"

#include "elsa/core/detail/Mirrored.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/learned/detail/SliceNetwork.h"

#include <algorithm>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// The network's output is in this share of the estimate's deviation.
constexpr double outputShare = 0.3;

/// Writes (value - mean) / spread for a box of one slice, which is mirrored beyond its edges.
void readBox(const Array& volume, Index z, Range rows, Range columns, double mean, double spread, float* box) {
    const Index height = volume.shape(1);
    const Index width = volume.shape(2);
    const float* slice = &volume[mirrored(z, volume.shape(0)) * height * width];
    const auto factor = static_cast<float>(1 / spread);
    const auto offset = static_cast<float>(mean);
    const Index inside = std::min(columns.end, width);
    for (Index y = rows.begin; y < rows.end; ++y) {
        const float* row = slice + mirrored(y, height) * width;
        for (Index x = columns.begin; x < inside; ++x)
            *box++ = (row[x] - offset) * factor;
        for (Index x = inside; x < columns.end; ++x)
            *box++ = (row[mirrored(x, width)] - offset) * factor;
    }
}

/// `up` is 1, or -1 for the draft upside down.
void readChannel(const Draft& draft, const DraftScale& scale, Index channel, Index z, Index up, Range rows,
                 Range columns, float* box) {
    constexpr Index depth = 2 * restorerHalo + 1;
    if (channel < depth)
        readBox(draft.estimate, z + up * (channel - restorerHalo), rows, columns, scale.mean, scale.spread, box);
    else
        readBox(draft.rest, z + up * (channel - depth - (restorerChannels - depth) / 2), rows, columns, 0, scale.rest,
                box);
}

} // namespace

ml::BatchSource<float> exampleBatches(const std::vector<Example>& examples, const ExampleSampling& sampling) {
    const Index side = examples[0].object.shape(1);
    const Index size = std::clamp<Index>(side / 8 * 8, 8, 32);
    const Index count = sampling.batchSize;
    return [=, &examples, inputs = Array({count, restorerChannels, size, size}),
            targets = Array({count, 1, size, size}), scratch = Array({count, 2, size, size})](Index step) mutable {
        const DraftScale& scale = sampling.scale;
        parallelFor(count, [&](Range samples) {
            for (Index sample = samples.begin; sample < samples.end; ++sample) {
                Random random = sampling.random.fork(step).fork(sample);
                const Example& example = examples[random.below(std::ssize(examples))];
                const Index z = random.below(example.object.shape(0));
                const auto span = [&] {
                    const Index first = random.below(std::max<Index>(side - size + 1, 1));
                    return Range{first, first + size};
                };
                const Range rows = span();
                const Range columns = span();
                const Index turn = sampling.isotropic ? random.below(8) : 3 * random.below(2);
                const Index up = random.below(2) == 0 ? 1 : -1;

                float* patch = &scratch(sample, 0, 0, 0);
                float* estimate = &scratch(sample, 1, 0, 0);
                for (Index channel = 0; channel < restorerChannels; ++channel) {
                    readChannel(example.draft, scale, channel, z, up, rows, columns, patch);
                    copyTurned(patch, size, turn, &inputs(sample, channel, 0, 0));
                }
                readBox(example.object, z, rows, columns, scale.mean, outputShare * scale.spread, patch);
                readBox(example.draft.estimate, z, rows, columns, scale.mean, outputShare * scale.spread, estimate);
                std::transform(patch, patch + size * size, estimate, patch, std::minus());
                copyTurned(patch, size, turn, &targets(sample, 0, 0, 0));
            }
        });
        return ml::Batch<float>{inputs, targets};
    };
}

Array restored(ml::Model<float>& network, const Draft& draft, const DraftScale& scale, Range slices,
               const std::function<void(Index)>& tick) {
    const Index height = draft.estimate.shape(1);
    const Index width = draft.estimate.shape(2);
    SliceNetwork applied(network, restorerChannels, height, width);
    Array& input = applied.input();
    const Range rows{0, input.shape(2)};
    const Range columns{0, input.shape(3)};
    const auto factor = static_cast<float>(outputShare * scale.spread);
    Array volume({slices.size(), height, width});
    for (Index z = slices.begin; z < slices.end; ++z) {
        parallelFor(restorerChannels, [&](Range channels) {
            for (Index channel = channels.begin; channel < channels.end; ++channel)
                readChannel(draft, scale, channel, z, 1, rows, columns, &input(0, channel, 0, 0));
        });
        const Array output = applied.predict(false);
        const float* estimate = &draft.estimate(z, 0, 0);
        float* result = &volume(z - slices.begin, 0, 0);
        for (Index y = 0; y < height; ++y)
            for (Index x = 0; x < width; ++x)
                result[y * width + x] = estimate[y * width + x] + factor * output[y * columns.end + x];
        if (tick)
            tick(1);
    }
    return volume;
}

} // namespace elsa::detail
