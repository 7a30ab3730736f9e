#pragma once

// Layers that mostly move memory. One threaded implementation, for any format, serves all host backends.

#include "elsa/core/detail/Parallel.h"
#include "elsa/ml/backend/BackendLayer.h"

namespace elsa::ml::detail {

/// The host's implementation of an operation; null if it has none.
template <class T>
BackendLayerPointer<T> makeHostLayer(const Operation& op);

// Each of these knows the layers of one file.
template <class T>
BackendLayerPointer<T> makePointwiseLayer(const Operation& op);
template <class T>
BackendLayerPointer<T> makeCopyingLayer(const Operation& op);
template <class T>
BackendLayerPointer<T> makeNormalizationLayer(const Operation& op);
template <class T>
BackendLayerPointer<T> makeCustomLayer(const Operation& op);

/// Copies `channels` of one tensor to those from `first` on of another, whatever their formats.
template <class T>
void copyChannels(const T* from, const Layout& source, Range channels, T* to, const Layout& target, Index first);

/// Appends the step that blends a batch's mean and biased variance into the running statistics of a `BatchNorm`.
template <class T>
void addRunningStatistics(Stream& stream, const Operation& op, const Value& mean, const Value& variance);

/// As `Backend::compileFolded`, for a weight whose first axis is the filters.
std::vector<Value> addFoldedWeights(Stream& stream, const Operation& op, const Operation& norm);

/// Appends `result = function(a, b)` for tensors of one format, and returns `result`.
template <class T, class F>
Value addPointwise(Stream& stream, const char* name, const Value& a, const Value& b, const Value& result, F function) {
    stream.add({name, {a, b}, {result}, true, [=, count = a.size()](const Frame& frame) {
                    const auto part = [&](Range range) {
                        const T* x = frame[a];
                        const T* y = frame[b];
                        T* z = frame[result];
                        const F f = function;
#pragma omp simd
                        for (Index i = range.begin; i < range.end; ++i)
                            z[i] = f(x[i], y[i]);
                    };
                    parallelFor(count, part, cheapGrain);
                }});
    return result;
}

} // namespace elsa::ml::detail
