#pragma once

// The keywords that say how to read a scan, which several functions take.

#include "elsa/core/detail/Text.h"
#include "python/bindings/Casters.h"

#define ELSA_READING_KEYWORDS                                                                                          \
    "dataset"_a = nb::none(), "angles"_a = nb::none(), "angle_unit"_a = nb::none(), "reverse_angles"_a = false

namespace elsa::python {

using Text = std::optional<std::string>;
using Angles = std::optional<std::variant<Path, std::pair<double, double>>>;

inline ReadOptions readOptions(const Text& dataset, const Angles& angles, const Text& unit, bool reverse) {
    ReadOptions options{dataset.value_or(""), {}, unit ? std::optional(parseAngleUnit(*unit)) : std::nullopt, reverse};
    if (const auto* ends = angles ? std::get_if<1>(&*angles) : nullptr)
        options.angles = detail::format("{}:{}", ends->first, ends->second);
    else if (angles)
        options.angles = std::get<Path>(*angles).string();
    return options;
}

inline std::optional<InputKind> inputKind(const Text& name) {
    return name ? std::optional(parseInputKind(*name)) : std::nullopt;
}

inline auto toNumpy(std::vector<double> values) {
    return nb::ndarray<nb::numpy, double>(values.data(), {values.size()}).cast(nb::rv_policy::copy);
}

} // namespace elsa::python
