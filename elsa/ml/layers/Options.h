#pragma once

#include "elsa/core/Shape.h"

#include <initializer_list>

namespace elsa::ml {

/// One size for all image axes, or one for each: `3` or `{3, 5}`.
struct Sizes {
    Sizes() = default;
    Sizes(Index size) : values{size} {}
    Sizes(std::initializer_list<Index> sizes) : values(sizes) {}
    Sizes(Shape sizes) : values(std::move(sizes)) {}

    Shape values;
};

/// How far a window reaches over the image's border: `Padding::Same`, `Padding::Valid`, `1`, `Padding({1, 2})` for
/// each axis, or `Padding(before, after)`.
struct Padding {
    /// `Same` gives ceil(size / stride) outputs, and puts an odd total's extra element at the end.
    enum Mode { Valid, Same, Explicit };

    Padding(Mode kind) : mode(kind) {}
    Padding(Index both) : Padding(both, both) {}
    explicit Padding(std::initializer_list<Index> both) : Padding(Sizes(both), Sizes(both)) {}
    Padding(Sizes atStart, Sizes atEnd) : mode(Explicit), before(std::move(atStart)), after(std::move(atEnd)) {}

    Mode mode;
    Sizes before = 0;
    Sizes after = 0;
};

/// The options of a layer that has nothing but a name.
struct NameOptions {
    std::string name = {};
};

} // namespace elsa::ml
