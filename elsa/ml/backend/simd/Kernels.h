#pragma once

// Our own CPU kernels, for PReLU, max pooling and the convolutions at which oneDNN is slow. Those are in 2D or 3D and,
// but for the doubling one, have a stride of 1 and an output of the input's size.

#include "elsa/core/Shape.h"

#include <span>

namespace elsa::ml::detail::simd {

/// One vector's worth of a tensor's channels. With these, a kernel reads any format whose block is a multiple of the
/// vector, and several tensors as if they were concatenated.
struct Group {
    float* data = nullptr;
    /// From one pixel to the next, and from one sample to the next.
    Index pixel = 0;
    Index sample = 0;
    /// If set, results are 0 wherever this tensor of the same format is not positive: a ReLU's backward pass.
    const float* mask = nullptr;
};

struct Image {
    Index batch, depth, height, width;

    Index rows() const { return batch * depth * height; }
    Index points() const { return depth * height * width; }
};

inline Image imageOf(const Shape& shape) {
    return {shape[0], shape.size() == 5 ? shape[2] : 1, shape.end()[-2], shape.back()};
}

/// A weight (filter, channel, z, y, x), as the map from a kernel's `inputs` to its `outputs`. The data gradient reads
/// the same array with the two swapped and the window flipped.
struct Filter {
    Index inputs, outputs;
    /// Along z, and along the other axes: 1 or 3.
    Index depth, size;
    bool backward;

    Index at(Index input, Index output, Index tap) const {
        const Index taps = depth * size * size;
        return backward ? (input * outputs + output) * taps + taps - 1 - tap : (output * inputs + input) * taps + tap;
    }
};

/// What follows a convolution: y + bias, and then max(y, slope y).
struct Epilogue {
    const float* bias = nullptr;
    float slope = 1;
};

/// How a Winograd pass is spread over threads, and the floats that it needs.
struct WinogradPlan {
    Image image;
    Filter filter;
    /// Each task takes a part of the tiles and a part of the output channels, `block` tiles at a time.
    Index tileParts, channelParts, block;
    Index packedSize, taskSize, sumsSize;
    /// Whether the parts are ranges of slices, in place of places within all slices.
    bool alongDepth;
};

struct WinogradArrays {
    std::span<const Group> inputs;
    /// Empty if only the weights' gradient is wanted.
    std::span<const Group> outputs;
    const float* packed;
    Epilogue epilogue;
    /// `taskSize` for each task.
    float* scratch;
    /// For a backward pass that also gives the parameters' gradients: the layer's input, and `sumsSize` for each part
    /// of the tiles.
    std::span<const Group> layerInputs = {};
    float* sums = nullptr;
    float* weightGradient = nullptr;
    float* biasGradient = nullptr;
    /// For a forward pass over even sizes in 2D: if any, they get the largest output of each square of 2 x 2.
    std::span<const Group> halved = {};
};

/// A convolution between a wide tensor and a narrow one, which has a few channels in plain order.
struct NarrowArrays {
    Image image;
    Filter filter;
    std::span<const Group> wide;
    float* narrow;
    float* scratch;
};

/// A transposed convolution that doubles the size, between channels-last tensors. Rows have at least 8 coarse pixels.
struct DoublingArrays {
    Image coarseImage;
    Index channels, filters;
    /// The fine rows that a coarse one gives: 2, or 4 in 3D.
    Index halves;
    float* coarse = nullptr;
    float* fine = nullptr;
    float* scratch = nullptr;
};

/// Max pooling of a channels-last tensor, whose sizes are twice those of the coarse image.
struct HalvingArrays {
    Image coarseImage;
    /// As in `DoublingArrays`.
    Index channels, halves;
    const float* input = nullptr;
};

struct HalvingGradients {
    const float* ofOutput;
    /// If set, it is added. It may be `ofInput`.
    const float* earlier;
    float* ofInput;
    /// Whether the sum is to be 0 wherever the input is not positive.
    bool masked;
};

/// A dilated 3 x 3 convolution from planes to a few channels in plain order.
struct PlanarArrays {
    Image image;
    Index dilation, filters;
    /// One for each input channel, with `pixel` = 1.
    std::span<const Group> planes;
    float* output;
    /// `planarScratch` for each thread.
    float* scratch;
};

inline Index planarScratch(const Image& image) {
    return 3 * image.width + 32;
}

/// PReLU of `x`, which is channels-last. The result is the output or, with its `gradient`, that of the input.
struct GateArrays {
    Index pixels, channels;
    const float* x;
    const float* slopes;
    const float* gradient;
    float* result;
};

/// The slopes' gradient is summed in so many parts, whatever the number of threads.
inline constexpr Index gateParts = 256;

/// The kernels for one instruction set.
struct Kernels {
    Index lanes;
    const char* name;

    WinogradPlan (*planWinograd)(const Image& image, const Filter& filter, Index threads);
    void (*packWinograd)(const Filter& filter, const float* weights, float* packed);
    void (*winograd)(const WinogradPlan& plan, const WinogradArrays& arrays);

    Index (*narrowScratch)(const Image& image, const Filter& filter, Index threads);
    /// From narrow to wide, and back.
    void (*widen)(const NarrowArrays& arrays, const float* weights, const Epilogue& epilogue);
    void (*narrow)(const NarrowArrays& arrays, const float* weights, const Epilogue& epilogue);
    /// The gradient of the weights of `widen`, if the wide tensor is its output's. Also each wide channel's sum, if
    /// that is wanted.
    void (*correlate)(const NarrowArrays& arrays, Index threads, float* weightGradient, float* wideSums);

    Index (*doublingScratch)(const DoublingArrays& arrays, Index threads);
    /// The forward pass, the data gradient with the mask of `Group`, and the parameters' gradients.
    void (*doubleSize)(const DoublingArrays& arrays, const float* weights, const Epilogue& epilogue);
    void (*halveSize)(const DoublingArrays& arrays, const float* weights, const float* mask);
    void (*doublingGradients)(const DoublingArrays& arrays, Index threads, float* weightGradient, float* biasGradient);

    void (*halve)(const HalvingArrays& arrays, float* output);
    void (*halvingGradient)(const HalvingArrays& arrays, const HalvingGradients& gradients);

    /// Rows have at least `lanes` pixels.
    void (*planar)(const PlanarArrays& arrays, Index threads, const float* weights, const Epilogue& epilogue);

    void (*gate)(const GateArrays& arrays);
    /// `partialSums` has room for each part and channel. `slopeGradient` may be null.
    void (*gateGradients)(const GateArrays& arrays, float* partialSums, float* slopeGradient);
};

/// For the best instruction set that this processor has.
const Kernels& kernels();

} // namespace elsa::ml::detail::simd
