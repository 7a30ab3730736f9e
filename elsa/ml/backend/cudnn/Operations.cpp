#include "elsa/ml/backend/cudnn/Operations.h"

#include <array>

namespace elsa::ml::detail::cuda {
namespace {

using device::ConvolutionPass;
using device::Grid;
using device::NormalizationPass;
using device::PoolingPass;
using device::Slide;
using Integers = std::vector<std::int64_t>;

/// A tensor's id is its place among its pass's arrays. A convolution's come first, and then those that have no place:
/// one that is passed by value, and two between fused operations, which have no memory.
enum TensorId : std::int64_t { ImageId, WeightsId, PositionsId, BiasId, EpsilonId = 100, ProductId, BiasedId };

/// cuDNN has no convolution in one dimension, and its best kernels are for two.
bool needsDepth(const device::Sliding& window) {
    return window.image.depth > 1 || window.positions.depth > 1 || window.z.kernel > 1 || window.z.before > 0;
}

/// Sizes are in the order (batch, channel, image); the strides make it channels-last.
Descriptor tensor(std::int64_t id, const Grid& grid, bool deep, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    const Index row = grid.width * grid.channels;
    Integers sizes{grid.batch, grid.channels, grid.depth, grid.height, grid.width};
    Integers strides{grid.depth * grid.height * row, 1, grid.height * row, row, grid.channels};
    if (!deep) {
        sizes.erase(sizes.begin() + 2);
        strides.erase(strides.begin() + 2);
    }
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
        .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes)
        .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides)
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id + 1)
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, std::int64_t{id == EpsilonId ? 4 : 16})
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, id >= ProductId)
        .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, id == EpsilonId)
        .finalize();
}

Integers alongAxes(const device::Sliding& window, Index Slide::* field) {
    return needsDepth(window) ? Integers{window.z.*field, window.y.*field, window.x.*field}
                              : Integers{window.y.*field, window.x.*field};
}

Descriptor convolution(const device::Sliding& window, bool deep) {
    const auto along = [&](Index Slide::* field) { return alongAxes(window, field); };
    return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
        .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
        .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
        .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{deep ? 3 : 2})
        .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, along(&Slide::before))
        .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, along(&Slide::before))
        .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, along(&Slide::dilation))
        .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, along(&Slide::stride))
        .finalize();
}

/// `operand` is empty, or the second input.
Descriptor pointwise(cudnnPointwiseMode_t mode, const Descriptor& x, const std::vector<Descriptor>& operand,
                     const Descriptor& y) {
    const Descriptor function = Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                                    .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
                                    .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                                    .finalize();
    Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function})
        .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {x})
        .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {y})
        .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_TYPE_FLOAT, 1.0F)
        .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, 1.0F);
    if (!operand.empty())
        operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, operand);
    return operation.finalize();
}

struct Names {
    cudnnBackendDescriptorType_t operation;
    Descriptor::Name image, weights, positions, convolution, alpha, beta;
};

/// By `ConvolutionPass::Result`.
constexpr std::array<Names, 3> namesByResult{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

std::vector<Descriptor> convolutionOperations(const ConvolutionPass& pass, cudnnDataType_t type) {
    const bool deep = needsDepth(pass.window);
    const Grid& grid = pass.window.positions;
    const Descriptor positions = tensor(PositionsId, grid, deep, type);
    const Descriptor product = pass.bias ? tensor(ProductId, grid, deep, CUDNN_DATA_FLOAT) : positions;

    // cuDNN infers the groups from the channels of the image and of the weights.
    const Names& names = namesByResult[pass.result];
    std::vector operations{Descriptor(names.operation)
                               .set(names.image, {tensor(ImageId, pass.window.image, deep, type)})
                               .set(names.weights, {tensor(WeightsId, weightsOf(pass), deep, type)})
                               .set(names.positions, {product})
                               .set(names.convolution, {convolution(pass.window, deep)})
                               .set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
                               .set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
                               .finalize()};
    if (pass.bias) {
        const Descriptor biased = pass.relu ? tensor(BiasedId, grid, deep, CUDNN_DATA_FLOAT) : positions;
        const Descriptor bias = tensor(BiasId, {1, 1, 1, 1, grid.channels}, deep, CUDNN_DATA_FLOAT);
        operations.push_back(pointwise(CUDNN_POINTWISE_ADD, product, {bias}, biased));
        if (pass.relu)
            operations.push_back(pointwise(CUDNN_POINTWISE_RELU_FWD, biased, {}, positions));
    }
    return operations;
}

Descriptor resampling(const PoolingPass& pass) {
    const auto along = [&](Index Slide::* field) { return alongAxes(pass.window, field); };
    return Descriptor(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR)
        .set(CUDNN_ATTR_RESAMPLE_MODE, CUDNN_TYPE_RESAMPLE_MODE,
             pass.maximum ? CUDNN_RESAMPLE_MAXPOOL : CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING)
        .set(CUDNN_ATTR_RESAMPLE_PADDING_MODE, CUDNN_TYPE_PADDING_MODE,
             pass.maximum ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD)
        .set(CUDNN_ATTR_RESAMPLE_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
        .set(CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{needsDepth(pass.window) ? 3 : 2})
        .set(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS, CUDNN_TYPE_INT64, along(&Slide::kernel))
        .set(CUDNN_ATTR_RESAMPLE_STRIDES, CUDNN_TYPE_INT64, along(&Slide::stride))
        .set(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS, CUDNN_TYPE_INT64, along(&Slide::before))
        .set(CUDNN_ATTR_RESAMPLE_POST_PADDINGS, CUDNN_TYPE_INT64, along(&Slide::before))
        .finalize();
}

Descriptor poolingOperation(const PoolingPass& pass) {
    using enum PoolingPass::Array;
    const auto array = [&](PoolingPass::Array place) {
        const bool image = place == Input || place == InputGradient;
        return std::vector{tensor(place, image ? pass.window.image : pass.window.positions, needsDepth(pass.window),
                                  place == Chosen ? CUDNN_DATA_INT8 : CUDNN_DATA_FLOAT)};
    };
    if (!pass.backward) {
        Descriptor operation(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR);
        if (pass.maximum && pass.differentiated)
            operation.set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_IDXDESC, array(Chosen));
        return operation.set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC, {resampling(pass)})
            .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC, array(Input))
            .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC, array(Output))
            .finalize();
    }
    // cuDNN 9.19 accepts a maximum with the input and the output instead of the index, but its heuristics then crash.
    Descriptor operation(CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR);
    if (pass.maximum)
        operation.set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_IDXDESC, array(Chosen));
    else
        operation.set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_XDESC, array(Input))
            .set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_YDESC, array(Output));
    return operation.set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DESC, {resampling(pass)})
        .set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DYDESC, array(OutputGradient))
        .set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC, array(InputGradient))
        .finalize();
}

Descriptor normalizationOperation(const NormalizationPass& pass) {
    using enum NormalizationPass::Array;
    // Only the channels matter, so the depth joins the height.
    const Grid& given = pass.grid;
    const Grid whole{given.batch, 1, given.depth * given.height, given.width, given.channels};
    const auto array = [&](NormalizationPass::Array place) {
        const bool large = place == Input || place == Output || place == InputGradient;
        return std::vector{tensor(place, large ? whole : Grid{1, 1, 1, 1, given.channels}, false)};
    };
    if (!pass.backward)
        return Descriptor(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR)
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_MODE, CUDNN_TYPE_NORM_MODE, CUDNN_BATCH_NORM)
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE, CUDNN_TYPE_NORM_FWD_PHASE, CUDNN_NORM_FWD_TRAINING)
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, array(Input))
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, array(Output))
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC, array(Scale))
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, array(Shift))
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, array(Mean))
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, array(InverseDeviation))
            .set(CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, {tensor(EpsilonId, {1, 1, 1, 1, 1}, false)})
            .finalize();
    return Descriptor(CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_MODE, CUDNN_TYPE_NORM_MODE, CUDNN_BATCH_NORM)
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_XDESC, array(Input))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC, array(Output))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC, array(Scale))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC, array(Shift))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC, array(Mean))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC, array(InverseDeviation))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, array(InputGradient))
        .set(CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, array(ScaleGradient))
        .finalize();
}

} // namespace

Grid weightsOf(const ConvolutionPass& pass) {
    const device::Sliding& window = pass.window;
    return {window.positions.channels, window.z.kernel, window.y.kernel, window.x.kernel, pass.columns()};
}

std::vector<Descriptor> operationsOf(const device::Pass& pass, cudnnDataType_t type) {
    if (const auto* pooling = std::get_if<PoolingPass>(&pass))
        return {poolingOperation(*pooling)};
    if (const auto* normalization = std::get_if<NormalizationPass>(&pass))
        return {normalizationOperation(*normalization)};
    return convolutionOperations(std::get<ConvolutionPass>(pass), type);
}

Descriptor variantPack(const device::Pass& pass, const std::vector<void*>& given, void* workspace) {
    std::vector<void*> arrays;
    Integers ids;
    const auto add = [&](std::int64_t id, void* array) {
        ids.push_back(id + 1);
        arrays.push_back(array);
    };
    for (std::int64_t place = 0; place < std::ssize(given); ++place)
        if (given[place] != nullptr)
            add(place, given[place]);
    if (const auto* normalization = std::get_if<NormalizationPass>(&pass); normalization && !normalization->backward)
        add(EpsilonId, const_cast<float*>(&normalization->epsilon));
    return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, arrays)
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
        .finalize();
}

} // namespace elsa::ml::detail::cuda
