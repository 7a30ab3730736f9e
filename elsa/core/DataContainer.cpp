#include "elsa/core/DataContainer.h"

#include "elsa/core/EigenMaps.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Text.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace elsa {
namespace {

template <class T>
void requireSameShape(const char* operation, const DataContainer<T>& a, const DataContainer<T>& b) {
    if (a.shape() != b.shape())
        detail::fail<ShapeError>("{}: shapes must agree, got {} and {}", operation, toString(a.shape()),
                                 toString(b.shape()));
}

} // namespace

template <class T>
DataContainer<T>::DataContainer(DataDescriptor descriptor)
    : descriptor_(std::move(descriptor)), owner_(detail::allocate(descriptor_.size() * sizeof(T))),
      data_(static_cast<T*>(owner_.get())) {
    fill(0);
}

template <class T>
DataContainer<T>::DataContainer(DataDescriptor descriptor, const std::vector<T>& values)
    : DataContainer(std::move(descriptor)) {
    if (std::ssize(values) != size())
        detail::fail<ShapeError>("DataContainer: {} values for the shape {}, expected {}", values.size(),
                                 toString(shape()), size());
    std::ranges::copy(values, data_);
}

template <class T>
DataContainer<T> DataContainer<T>::view(T* data, DataDescriptor descriptor, std::shared_ptr<void> owner) {
    if (data == nullptr && descriptor.size() > 0)
        detail::fail("DataContainer::view: got a null pointer for the shape {}", toString(descriptor.shape()));
    DataContainer result;
    result.descriptor_ = std::move(descriptor);
    result.owner_ = std::move(owner);
    result.data_ = data;
    return result;
}

template <class T>
DataContainer<T>::DataContainer(const DataContainer& other)
    : descriptor_(other.descriptor_), owner_(other.empty() ? nullptr : detail::allocate(other.size() * sizeof(T))),
      data_(static_cast<T*>(owner_.get())) {
    std::ranges::copy(other, data_);
}

template <class T>
DataContainer<T>::DataContainer(DataContainer&& other) noexcept
    : descriptor_(std::move(other.descriptor_)), owner_(std::move(other.owner_)),
      data_(std::exchange(other.data_, nullptr)) {}

template <class T>
DataContainer<T>& DataContainer<T>::operator=(DataContainer other) & noexcept {
    descriptor_ = std::move(other.descriptor_);
    owner_ = std::move(other.owner_);
    data_ = other.data_;
    return *this;
}

template <class T>
Index DataContainer<T>::shape(Index axis) const {
    if (axis < 0 || axis >= rank())
        detail::fail<ShapeError>("the shape {} has no axis {}", toString(shape()), axis);
    return shape()[axis];
}

template <class T>
Index DataContainer<T>::offset(std::initializer_list<Index> indices) const {
    const auto inside = [](Index index, Index size) { return index >= 0 && index < size; };
    if (!std::ranges::equal(indices, shape(), inside))
        detail::fail<ShapeError>("the index {} lies outside the shape {}", toString(indices), toString(shape()));
    Index position = 0;
    for (Index axis = 0; axis < rank(); ++axis)
        position = position * shape()[axis] + indices.begin()[axis];
    return position;
}

template <class T>
DataContainer<T> DataContainer<T>::slice(Index index) const {
    const auto& spacing = descriptor_.spacing();
    const DataContainer entry = slice(index, index + 1);
    return entry.reshaped({Shape(shape().begin() + 1, shape().end()), {spacing.begin() + 1, spacing.end()}});
}

template <class T>
DataContainer<T> DataContainer<T>::slice(Index begin, Index end) const {
    if (begin < 0 || begin > end || end > shape(0))
        detail::fail<ShapeError>("the slice {}:{} lies outside the shape {}", begin, end, toString(shape()));
    Shape part = shape();
    part[0] = end - begin;
    const Index stride = size() / std::max<Index>(shape(0), 1);
    return view(data_ + begin * stride, {std::move(part), descriptor_.spacing()}, owner_);
}

template <class T>
DataContainer<T> DataContainer<T>::reshaped(DataDescriptor descriptor) const {
    if (descriptor.size() != size())
        detail::fail<ShapeError>("cannot reshape {} to {}: the numbers of elements differ", toString(shape()),
                                 toString(descriptor.shape()));
    return view(data_, std::move(descriptor), owner_);
}

template <class T>
DataContainer<T>& DataContainer<T>::assign(const DataContainer& other) {
    requireSameShape("assign", *this, other);
    if (!empty())
        std::memmove(data_, other.data_, size() * sizeof(T));
    return *this;
}

template <class T>
DataContainer<T>& DataContainer<T>::fill(T value) {
    std::ranges::fill(*this, value);
    return *this;
}

template <class T>
DataContainer<T>& DataContainer<T>::operator+=(const DataContainer& other) {
    requireSameShape("add", *this, other);
    asArray(*this) += asArray(other);
    return *this;
}

template <class T>
DataContainer<T>& DataContainer<T>::operator-=(const DataContainer& other) {
    requireSameShape("subtract", *this, other);
    asArray(*this) -= asArray(other);
    return *this;
}

template <class T>
DataContainer<T>& DataContainer<T>::operator*=(const DataContainer& other) {
    requireSameShape("multiply", *this, other);
    asArray(*this) *= asArray(other);
    return *this;
}

template <class T>
DataContainer<T>& DataContainer<T>::operator*=(T factor) {
    asArray(*this) *= factor;
    return *this;
}

template <class T>
double dot(const DataContainer<T>& a, const DataContainer<T>& b) {
    requireSameShape("dot", a, b);
    return (asArray(a).template cast<double>() * asArray(b).template cast<double>()).sum();
}

template <class T>
bool allFinite(const DataContainer<T>& values) {
    // Only a finite value times 0 is 0.
    return detail::parallelSum(values.size(), [&](Range part) {
               return (asArray(values).segment(part.begin, part.size()) * 0).sum();
           }) == 0;
}

template class DataContainer<float>;
template class DataContainer<double>;
template double dot(const DataContainer<float>&, const DataContainer<float>&);
template double dot(const DataContainer<double>&, const DataContainer<double>&);
template bool allFinite(const DataContainer<float>&);
template bool allFinite(const DataContainer<double>&);

} // namespace elsa
