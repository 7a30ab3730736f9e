#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace elsa {

using Index = std::int64_t;

/// Sizes in C order: the last axis is contiguous.
using Shape = std::vector<Index>;

/// The half-open interval [begin, end).
struct Range {
    Index begin = 0;
    Index end = 0;

    Index size() const { return end - begin; }
    bool operator==(const Range&) const = default;
};

/// As the end of a range of views or slices: as far as there are any.
inline constexpr Index toEnd = INT64_MAX;

/// The product of the sizes. Throws `ShapeError` if one is negative or the product exceeds 2^56.
Index elementCount(const Shape& shape);

/// "(3, 4)"; an open size is written "any".
std::string toString(const Shape& shape);

} // namespace elsa
