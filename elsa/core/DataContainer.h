#pragma once

#include "elsa/core/DataDescriptor.h"

#include <concepts>
#include <memory>
#include <span>
#include <type_traits>

namespace elsa {

/// A contiguous array of float or double in C order.
///
/// A copy is always deep. `view`, `slice` and `reshaped` share memory instead, and keep it alive if elsa owns it.
template <class T>
class DataContainer {
public:
    DataContainer() = default;
    /// Aligned memory of its own, filled with zeros.
    explicit DataContainer(DataDescriptor descriptor);
    explicit DataContainer(std::initializer_list<Index> shape) : DataContainer(DataDescriptor(shape)) {}
    /// Aligned memory of its own, with a copy of `values`.
    DataContainer(DataDescriptor descriptor, const std::vector<T>& values);

    /// The caller's memory, which must outlive the view unless `owner` keeps it alive.
    static DataContainer view(T* data, DataDescriptor descriptor, std::shared_ptr<void> owner = {});

    DataContainer(const DataContainer& other);
    DataContainer(DataContainer&& other) noexcept;
    /// Replaces this container, and leaves the memory that it viewed alone: `assign` writes into that.
    DataContainer& operator=(DataContainer other) & noexcept;

    const DataDescriptor& descriptor() const { return descriptor_; }
    const Shape& shape() const { return descriptor_.shape(); }
    Index shape(Index axis) const;
    Index rank() const { return descriptor_.rank(); }
    Index size() const { return data_ != nullptr ? descriptor_.size() : 0; }
    bool empty() const { return size() == 0; }

    T* data() { return data_; }
    const T* data() const { return data_; }
    T* begin() { return data_; }
    T* end() { return data_ + size(); }
    const T* begin() const { return data_; }
    const T* end() const { return data_ + size(); }

    /// By flat position, unchecked.
    T& operator[](Index position) { return data_[position]; }
    const T& operator[](Index position) const { return data_[position]; }

    /// By one index for each axis, checked.
    template <std::integral... Indices>
    T& operator()(Indices... indices) {
        return data_[offset({static_cast<Index>(indices)...})];
    }
    template <std::integral... Indices>
    const T& operator()(Indices... indices) const {
        return data_[offset({static_cast<Index>(indices)...})];
    }

    /// One entry of the first axis, without that axis and without a copy.
    DataContainer slice(Index index) const;
    /// The entries [begin, end) of the first axis, without a copy.
    DataContainer slice(Index begin, Index end) const;
    /// The same elements on another grid, without a copy.
    DataContainer reshaped(DataDescriptor descriptor) const;

    /// Copies the values of a container of the same shape into this one's memory.
    DataContainer& assign(const DataContainer& other);
    DataContainer& fill(T value);

    DataContainer& operator+=(const DataContainer& other);
    DataContainer& operator-=(const DataContainer& other);
    DataContainer& operator*=(const DataContainer& other);
    DataContainer& operator*=(T factor);

    friend DataContainer operator+(const DataContainer& a, const DataContainer& b) {
        return std::move(DataContainer(a) += b);
    }
    friend DataContainer operator-(const DataContainer& a, const DataContainer& b) {
        return std::move(DataContainer(a) -= b);
    }
    friend DataContainer operator*(const DataContainer& a, T factor) { return std::move(DataContainer(a) *= factor); }
    friend DataContainer operator*(T factor, const DataContainer& a) { return a * factor; }

private:
    Index offset(std::initializer_list<Index> indices) const;

    DataDescriptor descriptor_;
    std::shared_ptr<void> owner_;
    T* data_ = nullptr;
};

/// The inner product, summed in double.
template <class T>
double dot(const DataContainer<T>& a, const DataContainer<T>& b);

template <class T>
bool allFinite(const DataContainer<T>& values);

extern template class DataContainer<float>;
extern template class DataContainer<double>;

} // namespace elsa
