#include "elsa/ml/backend/cudnn/Operations.h"

#include <array>
#include <numeric>

namespace elsa::ml::detail::cuda {
namespace {

using device::ConvolutionPass;
using device::Grid;
using device::Slide;
using Integers = std::vector<std::int64_t>;

/// cuDNN has no convolution in one dimension, and its best kernels are for two.
bool needsDepth(const device::Sliding& window) {
    return window.image.depth > 1 || window.positions.depth > 1 || window.z.kernel > 1 || window.z.before > 0;
}

/// Sizes are in the order (batch, channel, image); the strides make it channels-last.
Descriptor tensor(TensorId id, const Grid& grid, bool deep, cudnnDataType_t type) {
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
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, std::int64_t{id})
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, std::int64_t{16})
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, id >= ProductId)
        .finalize();
}

Descriptor convolution(const device::Sliding& window, bool deep) {
    const auto along = [&](Index Slide::* field) {
        return deep ? Integers{window.z.*field, window.y.*field, window.x.*field}
                    : Integers{window.y.*field, window.x.*field};
    };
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

} // namespace

Grid weightsOf(const ConvolutionPass& pass) {
    const device::Sliding& window = pass.window;
    return {window.positions.channels, window.z.kernel, window.y.kernel, window.x.kernel, pass.columns()};
}

std::vector<Descriptor> operationsOf(const ConvolutionPass& pass, cudnnDataType_t type) {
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

Descriptor variantPack(std::vector<void*> arrays, void* workspace) {
    std::erase(arrays, nullptr);
    Integers ids(arrays.size());
    std::iota(ids.begin(), ids.end(), std::int64_t{ImageId});
    return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, arrays)
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
        .finalize();
}

} // namespace elsa::ml::detail::cuda
