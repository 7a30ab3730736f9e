#pragma once

#include <optional>
#include <string>

namespace elsa::detail {

/// How many millimetres a unit of length has, by its symbol or any spelling of its name.
std::optional<double> millimetresIn(const std::string& unit);

} // namespace elsa::detail
