#pragma once

#include "elsa/core/detail/Text.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace elsa::detail {

/// The names of an enumeration's values, in their order, as flags and files spell them.
template <class Enum, std::size_t N>
struct Names {
    std::string_view what;
    std::array<std::string_view, N> names;

    std::string operator[](Enum value) const { return std::string(names.at(static_cast<std::size_t>(value))); }

    Enum parse(std::string_view name) const {
        const auto found = std::ranges::find(names, name);
        if (found != names.end())
            return static_cast<Enum>(found - names.begin());
        std::string all;
        for (const auto each : names)
            all.append(all.empty() ? "" : ", ").append(each);
        fail("unknown {} '{}', expected one of: {}", what, name, all);
    }
};

} // namespace elsa::detail
