#pragma once

#include "elsa/core/DataContainer.h"
#include "elsa/core/detail/Memory.h"

namespace elsa::detail {

/// Runs of values along z or along a detector's column, each contiguous and between margins that start as zeros.
class Pillars {
public:
    /// Both are rounded up to whole vectors of `lanes` values.
    Pillars(Index count, Index length, Index margin, Index lanes)
        : length_(length), margin_(roundUp(margin, lanes)), stride_(roundUp(length, lanes) + 2 * margin_),
          values_({count, stride_}) {}

    Index length() const { return length_; }
    Index margin() const { return margin_; }
    Index stride() const { return stride_; }
    float* operator[](Index pillar) { return &values_[pillar * stride_ + margin_]; }
    const float* operator[](Index pillar) const { return &values_[pillar * stride_ + margin_]; }
    void clear() { values_.fill(0); }

private:
    Index length_, margin_, stride_;
    DataContainer<float> values_;
};

/// Calls `visit(row, column)` over a plane, in an order that suits the cache when it is copied to pillars or back.
template <class Visit>
void forEachInStrips(Index rows, Index columns, const Visit& visit) {
    for (Index left = 0; left < columns; left += 16)
        for (Index row = 0; row < rows; ++row)
            for (Index column = left; column < std::min(left + 16, columns); ++column)
                visit(row, column);
}

} // namespace elsa::detail
