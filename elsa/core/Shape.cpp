#include "elsa/core/Shape.h"

#include "elsa/core/detail/Text.h"

namespace elsa {

Index elementCount(const Shape& shape) {
    // Leaves room to turn a count into bytes, and to add several of those, without overflow.
    constexpr Index limit = Index{1} << 56;
    Index count = 1;
    for (const Index size : shape) {
        if (size < 0)
            detail::fail<ShapeError>("sizes must be known and not negative, got {}", toString(shape));
        if (size > 0 && count > limit / size)
            detail::fail<ShapeError>("the shape {} has too many elements", toString(shape));
        count *= size;
    }
    return count;
}

std::string toString(const Shape& shape) {
    std::string text;
    for (const Index size : shape)
        text += (text.empty() ? "" : ", ") + (size == -1 ? "any" : std::to_string(size));
    return "(" + text + ")";
}

} // namespace elsa
