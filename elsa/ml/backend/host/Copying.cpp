#include "elsa/ml/backend/host/HostLayers.h"
#include "elsa/ml/layers/detail/MergeSpecs.h"
#include "elsa/ml/layers/detail/ResizingSpecs.h"
#include "elsa/ml/layers/detail/ShapingSpecs.h"

#include <algorithm>

namespace elsa::ml::detail {

template <class T>
void copyChannels(const T* from, const Layout& source, Range channels, T* to, const Layout& target, Index first) {
    // A few points at a time, so that a change of format happens in the cache.
    constexpr Index chunk = 256;
    const auto part = [&](Range rows) {
        for (Index row = rows.begin; row < rows.end;) {
            const Index sample = row / source.points;
            const Index point = row % source.points;
            const Index points = std::min({chunk, source.points - point, rows.end - row});
            for (Index c = channels.begin; c < channels.end;) {
                const Index d = first + c - channels.begin;
                const Index run =
                    std::min({source.block - c % source.block, target.block - d % target.block, channels.end - c});
                const T* x = from + source.offset(sample, c, point);
                T* y = to + target.offset(sample, d, point);
                if (run == source.block && run == target.block)
                    std::copy_n(x, points * run, y);
                else
                    for (Index p = 0; p < points; ++p, x += source.block, y += target.block)
#pragma omp simd
                        for (Index i = 0; i < run; ++i)
                            y[i] = x[i];
                c += run;
            }
            row += points;
        }
    };
    parallelFor(source.batch * source.points, part, cheapGrain / channels.size());
}

namespace {

/// The format like that of `model` for a tensor with other channels.
Index similarBlock(const Value& model, Index channels) {
    const bool keeps = model.block == plain || (model.block != model.shape[1] && channels % model.block == 0);
    return keeps ? model.block : channels;
}

template <class T>
Value addSlice(Stream& stream, const Value& whole, Range channels, const Shape& shape, Index block) {
    Value part = stream.tensor(shape, block);
    stream.add({"slice", {whole}, {part}, false, [=, from = whole.layout(), to = part.layout()](const Frame& frame) {
                    copyChannels<T>(frame[whole], from, channels, frame[part], to, 0);
                }});
    return part;
}

template <class T>
class Concatenation : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const Value& widest = *std::ranges::max_element(op.inputs, {}, [](const Value& v) { return v.shape[1]; });
        Value output = stream.tensor(op.outputShape, similarBlock(widest, op.outputShape[1]));
        stream.add({"concatenate", op.inputs, {output}, false, [=, inputs = op.inputs](const Frame& frame) {
                        Index first = 0;
                        for (const Value& input : inputs) {
                            copyChannels<T>(frame[input], input.layout(), {0, input.shape[1]}, frame[output],
                                            output.layout(), first);
                            first += input.shape[1];
                        }
                    }});
        return output;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        std::vector<Value> gradients(op.inputs.size());
        Range channels;
        for (std::size_t i = 0; i < gradients.size(); ++i) {
            channels = {channels.end, channels.end + op.inputs[i].shape[1]};
            if (op.wantsGradient[i])
                gradients[i] = addSlice<T>(stream, gradient, channels, op.inputs[i].shape, op.inputs[i].block);
        }
        return gradients;
    }
};

template <class T>
class ChannelSlice : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const Range channels = op.as<SliceSpec>().channels;
        return addSlice<T>(stream, op.inputs[0], channels, op.outputShape, similarBlock(op.inputs[0], channels.size()));
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        const Value result = stream.like(op.inputs[0]);
        const auto run = [=, channels = op.as<SliceSpec>().channels](const Frame& frame) {
            T* whole = frame[result];
            std::fill_n(whole, result.size(), 0);
            copyChannels<T>(frame[gradient], gradient.layout(), {0, channels.size()}, whole, result.layout(),
                            channels.begin);
        };
        stream.add({"slice gradient", {gradient}, {result}, false, run});
        return {result};
    }
};

/// Another view of plain memory: it needs no step.
template <class T>
class View : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        return {stream.as(op.inputs[0], plain).id, op.outputShape};
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        return {{stream.as(gradient, plain).id, op.inputs[0].shape}};
    }
};

/// Padding and cropping: each output point copies one input point, or is zero.
template <class T>
class Border : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const Value input = op.inputs[0];
        Value output = stream.tensor(op.outputShape, input.block);
        stream.add({"pad", {input}, {output}, false, [=, map = PointMap(op)](const Frame& frame) {
                        const T* x = frame[input];
                        T* y = frame[output];
                        map.forEach(input, y, output.size(), [&](Index to, Index from) { y[to] = x[from]; });
                    }});
        return output;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const Value gradient = stream.as(given, op.inputs[0].block);
        const Value result = stream.like(op.inputs[0]);
        stream.add({"pad gradient", {gradient}, {result}, false, [=, map = PointMap(op)](const Frame& frame) {
                        const T* g = frame[gradient];
                        T* x = frame[result];
                        map.forEach(result, x, result.size(), [&](Index to, Index from) { x[from] += g[to]; });
                    }});
        return {result};
    }

private:
    struct PointMap {
        explicit PointMap(const Operation& op) {
            const Shape& input = op.inputs[0].shape;
            const Index missing = 5 - std::ssize(input);
            for (Index axis = 0; axis + missing < 3; ++axis) {
                sizes[axis + missing] = input[axis + 2];
                sources[axis + missing].resize(op.outputShape[axis + 2]);
                for (Index position = 0; Index& source : sources[axis + missing])
                    source = op.as<PadSpec>().source(axis, position++, input[axis + 2]);
            }
        }

        /// Clears `count` elements of `written`, and calls `visit(output offset, input offset)` for every copy.
        template <class F>
        void forEach(const Value& input, T* written, Index count, const F& visit) const {
            const Index block = input.block;
            const Index planes = input.shape[0] * input.shape[1] / block;
            const auto points = static_cast<Index>(sources[0].size() * sources[1].size() * sources[2].size());
            parallelFor(planes, [&](Range mine) {
                std::fill(written + count / planes * mine.begin, written + count / planes * mine.end, 0);
                for (Index plane = mine.begin, to = plane * points; plane < mine.end; ++plane)
                    for (const Index z : sources[0])
                        for (const Index y : sources[1])
                            for (const Index x : sources[2]) {
                                const Index from = ((plane * sizes[0] + z) * sizes[1] + y) * sizes[2] + x;
                                for (Index c = 0; c < (std::min({z, y, x}) < 0 ? 0 : block); ++c)
                                    visit(to * block + c, from * block + c);
                                ++to;
                            }
            });
        }

        std::array<Index, 3> sizes{1, 1, 1};
        std::array<std::vector<Index>, 3> sources{{{0}, {0}, {0}}};
    };
};

} // namespace

template <class T>
BackendLayerPointer<T> makeCopyingLayer(const Operation& op) {
    if (op.is<ConcatenateSpec>())
        return std::make_unique<Concatenation<T>>();
    if (op.is<SliceSpec>())
        return std::make_unique<ChannelSlice<T>>();
    if (op.is<ReshapeSpec>())
        return std::make_unique<View<T>>();
    if (op.is<PadSpec>())
        return std::make_unique<Border<T>>();
    return nullptr;
}

template void copyChannels(const float*, const Layout&, Range, float*, const Layout&, Index);
template void copyChannels(const double*, const Layout&, Range, double*, const Layout&, Index);
template BackendLayerPointer<float> makeCopyingLayer(const Operation&);
template BackendLayerPointer<double> makeCopyingLayer(const Operation&);

} // namespace elsa::ml::detail
