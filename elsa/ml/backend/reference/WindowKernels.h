#pragma once

// The reference kernels that slide a window over an image.

#include "elsa/ml/backend/reference/ReferenceLayer.h"
#include "elsa/ml/layers/detail/ConvolutionSpec.h"
#include "elsa/ml/layers/detail/DenseSpec.h"
#include "elsa/ml/layers/detail/PoolingSpec.h"

#include <limits>

namespace elsa::ml::detail::reference {

/// A window's positions on an image of up to three axes.
class Sliding {
public:
    Sliding(const std::vector<WindowAxis>& window, const Shape& imageTensor, const Shape& positionTensor)
        : elements(imageSize(imageTensor)), positions(imageSize(positionTensor)) {
        for (std::size_t axis = 0; axis < window.size(); ++axis) {
            axes_[3 - window.size() + axis] = {window[axis], imageTensor[axis + 2], positionTensor[axis + 2]};
            taps *= window[axis].kernel;
        }
    }

    /// Calls `visit(element, tap)` for the image's elements under the window at `position`.
    template <class F>
    void under(Index position, const F& visit) const {
        const auto& [z, y, x] = axes_;
        const Index at[] = {position / x.positions / y.positions, position / x.positions % y.positions,
                            position % x.positions};
        for (Index kz = 0, tap = 0; kz < z.kernel; ++kz)
            for (Index ky = 0; ky < y.kernel; ++ky)
                for (Index kx = 0; kx < x.kernel; ++kx, ++tap) {
                    const Index iz = z.element(at[0], kz);
                    const Index iy = y.element(at[1], ky);
                    const Index ix = x.element(at[2], kx);
                    if (iz >= 0 && iz < z.size && iy >= 0 && iy < y.size && ix >= 0 && ix < x.size)
                        visit((iz * y.size + iy) * x.size + ix, tap);
                }
    }

    Index elements;
    Index positions;
    Index taps = 1;

private:
    struct Axis : WindowAxis {
        Index size = 1;
        Index positions = 1;

        Index element(Index position, Index k) const { return position * stride - before + k * dilation; }
    };

    std::array<Axis, 3> axes_;
};

/// Convolution, its transpose, and Dense, which is a convolution without image axes.
template <class T>
class Convolution {
public:
    explicit Convolution(const Operation& op)
        : dense_(op.is<DenseSpec>()), transposed_(!dense_ && op.as<ConvolutionSpec>().transposed),
          groups_(dense_ ? 1 : op.as<ConvolutionSpec>().options.groups),
          image_(transposed_ ? op.outputShape : op.inputs[0].shape),
          positions_(transposed_ ? op.inputs[0].shape : op.outputShape),
          window_(dense_ ? std::vector<WindowAxis>{} : op.as<ConvolutionSpec>().axes(op.inputs[0].shape), image_,
                  positions_),
          output_(Value{.shape = op.outputShape}.layout()) {}

    void forward(const ReferenceArrays<T>& a) const {
        forEachProduct([&](Index x, Index w, Index y) { a.output[y] += a.weight[w] * a.input[x]; });
        for (Index y = 0; a.bias && y < output_.size(); ++y)
            a.output[y] += a.bias[y / output_.points % output_.channels];
    }

    void backward(const ReferenceArrays<T>& a) const {
        forEachProduct([&](Index x, Index w, Index y) {
            a.inputGradient[x] += a.weight[w] * a.outputGradient[y];
            if (a.weightGradient)
                a.weightGradient[w] += a.input[x] * a.outputGradient[y];
        });
        for (Index y = 0; a.biasGradient && y < output_.size(); ++y)
            a.biasGradient[y / output_.points % output_.channels] += a.outputGradient[y];
    }

private:
    /// Calls `visit(input, weight, output)` with the offsets of every product. The window slides over the input or,
    /// if transposed, over the output. Either way the weight is (channel of positions, channel of image, tap).
    template <class F>
    void forEachProduct(const F& visit) const {
        const Index rows = positions_[1] / groups_;
        const Index columns = image_[1] / groups_;
        for (Index n = 0; n < image_[0]; ++n)
            for (Index position = 0; position < window_.positions; ++position)
                window_.under(position, [&](Index element, Index tap) {
                    for (Index row = 0; row < positions_[1]; ++row) {
                        const Index atPosition = (n * positions_[1] + row) * window_.positions + position;
                        const Index firstChannel = n * image_[1] + row / rows * columns;
                        for (Index column = 0; column < columns; ++column) {
                            const Index inImage = (firstChannel + column) * window_.elements + element;
                            visit(transposed_ ? atPosition : inImage, (row * columns + column) * window_.taps + tap,
                                  transposed_ ? inImage : atPosition);
                        }
                    }
                });
    }

    bool dense_;
    bool transposed_;
    Index groups_;
    Shape image_;
    Shape positions_;
    Sliding window_;
    Layout output_;
};

template <class T>
class Pooling {
public:
    explicit Pooling(const Operation& op)
        : maximum_(op.as<PoolingSpec>().maximum), planes_(op.outputShape[0] * op.outputShape[1]),
          window_(op.as<PoolingSpec>().axes(op.inputs[0].shape), op.inputs[0].shape, withImageAxes(op)) {}

    void forward(const ReferenceArrays<T>& a) const {
        forEachShare(a.input, [&](Index x, T share, Index y) { a.output[y] += share * a.input[x]; });
    }

    void backward(const ReferenceArrays<T>& a) const {
        forEachShare(a.input, [&](Index x, T share, Index y) { a.inputGradient[x] += share * a.outputGradient[y]; });
    }

private:
    static Shape withImageAxes(const Operation& op) {
        Shape shape = op.outputShape;
        shape.resize(op.inputs[0].shape.size(), 1);
        return shape;
    }

    /// Calls `visit(input, share, output)`. Of equal maxima, the first counts.
    template <class F>
    void forEachShare(const T* input, const F& visit) const {
        for (Index y = 0; y < planes_ * window_.positions; ++y) {
            const Index plane = y / window_.positions * window_.elements;
            Index largest = -1;
            T count = 0;
            window_.under(y % window_.positions, [&](Index element, Index /*tap*/) {
                if (largest < 0 || input[plane + element] > input[largest])
                    largest = plane + element;
                ++count;
            });
            if (maximum_)
                visit(largest, 1, y);
            else
                window_.under(y % window_.positions,
                              [&](Index element, Index /*tap*/) { visit(plane + element, 1 / count, y); });
        }
    }

    bool maximum_;
    Index planes_;
    Sliding window_;
};

} // namespace elsa::ml::detail::reference
