#pragma once

#include "elsa/core/Shape.h"

#include <initializer_list>
#include <vector>

namespace elsa {

/// A grid: its sizes and the distance between samples along each axis.
class DataDescriptor {
public:
    /// One axis with no elements.
    DataDescriptor() : DataDescriptor(Shape{0}) {}
    /// The spacing defaults to 1.
    DataDescriptor(Shape shape, std::vector<double> spacing = {});
    DataDescriptor(std::initializer_list<Index> shape) : DataDescriptor(Shape(shape)) {}

    const Shape& shape() const { return shape_; }
    const std::vector<double>& spacing() const { return spacing_; }
    Index rank() const { return static_cast<Index>(shape_.size()); }
    Index size() const { return size_; }

    bool operator==(const DataDescriptor&) const = default;

private:
    Shape shape_;
    std::vector<double> spacing_;
    Index size_ = 0;
};

} // namespace elsa
