#pragma once

#include "elsa/ml/graph/Config.h"
#include "elsa/ml/graph/detail/Common.h"

#include <nlohmann/json.hpp>

namespace elsa::ml::detail {

using Json = nlohmann::json;

/// Refuses text that is nested deeper than any of our files.
Json parseJson(const std::string& text);
/// Throws `InputError` for text that is not UTF-8.
std::string dumpJson(const Json& json);

/// These take no floating-point number for an integer.
Index integerFrom(const Json& json);
std::vector<Index> integersFrom(const Json& json);

Json toJson(const Config& config);
Config configFrom(const Json& json);

} // namespace elsa::ml::detail
