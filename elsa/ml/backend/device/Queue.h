#pragma once

#include "elsa/ml/backend/device/Kernels.h"

#include <functional>
#include <memory>

namespace elsa::ml::detail::device {

/// `result` (rows, columns) is `a` (rows, depth) times `b` (depth, columns). Either may be stored transposed.
struct Product {
    Index rows, columns, depth;
    const float* a;
    bool transposeA;
    const float* b;
    bool transposeB;
    float* result;
};

/// A library's kernel for one `ConvolutionPass`. Arrays must be aligned to 16 bytes.
struct Engine {
    std::size_t workspaceBytes = 0;
    std::function<void(const ConvolutionArrays& arrays, std::byte* workspace)> run;
};

/// One device's memory, and work that it does in order. Only `copyOut` waits for that work.
class Queue {
public:
    virtual ~Queue() = default;

    /// Throws `DeviceMemoryError` if there is too little.
    virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
    virtual void fill(std::byte* memory, unsigned char byte, std::size_t bytes) = 0;
    /// `host` is free again on return.
    virtual void copyIn(std::byte* memory, const void* host, std::size_t bytes) = 0;
    virtual void copyOut(void* host, const std::byte* memory, std::size_t bytes) = 0;

    virtual void launch(const Kernel& kernel, Index count) = 0;
    virtual void reduce(const Reduction& reduction, Index sets, Index terms) = 0;
    virtual void multiply(const Product& product) = 0;
    /// Null if there is none for this pass.
    virtual std::shared_ptr<const Engine> engine(const ConvolutionPass& pass) = 0;

    /// Runs nothing, and returns a function that queues all that `work` would. It is empty if that cannot be done.
    virtual std::function<void()> record(const std::function<void()>& work) = 0;
};

} // namespace elsa::ml::detail::device
