#pragma once

#include "elsa/core/DataContainer.h"

#include <functional>
#include <vector>

namespace elsa::ml {

/// One array for each of a model's inputs or outputs: `x`, or `{x, mask}`. It shares their memory, as a slice does.
template <class T>
class Arrays {
public:
    Arrays() = default;
    Arrays(const DataContainer<T>& array) { add(array); }
    template <std::same_as<DataContainer<T>>... More>
    Arrays(const DataContainer<T>& first, const DataContainer<T>& second, const More&... more) {
        add(first);
        add(second);
        (add(more), ...);
    }
    Arrays(const std::vector<DataContainer<T>>& arrays) {
        for (const auto& array : arrays)
            add(array);
    }

    Arrays(const Arrays& other) : Arrays(other.arrays_) {}
    Arrays(Arrays&&) noexcept = default;
    Arrays& operator=(Arrays other) noexcept {
        arrays_ = std::move(other.arrays_);
        return *this;
    }

    void add(const DataContainer<T>& array) { arrays_.push_back(array.reshaped(array.descriptor())); }

    std::size_t size() const { return arrays_.size(); }
    bool empty() const { return arrays_.empty(); }
    const DataContainer<T>& operator[](std::size_t index) const { return arrays_.at(index); }
    auto begin() const { return arrays_.begin(); }
    auto end() const { return arrays_.end(); }

private:
    std::vector<DataContainer<T>> arrays_;
};

/// Samples along the first axis of every array.
template <class T>
struct Batch {
    Arrays<T> inputs = {};
    Arrays<T> targets = {};
    /// None, or one array for each output, with a weight for each sample or for each term of its loss.
    Arrays<T> weights = {};
};

/// Makes the batch for a step, counted over the model's life. If that depends on the step alone, a run that is resumed
/// from a checkpoint sees the same data as an unbroken one.
template <class T>
using BatchSource = std::function<Batch<T>(Index step)>;

} // namespace elsa::ml
