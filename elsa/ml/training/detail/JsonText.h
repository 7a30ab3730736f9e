#pragma once

// Named values as JSON, for those who need not compile its library.

#include "elsa/ml/graph/Config.h"

namespace elsa::ml::detail {

/// What is not UTF-8 is replaced.
std::string asciiJson(const Config& config);

/// JSON's binary form, whose texts may hold any bytes.
std::string toCbor(const Config& config);
Config fromCbor(std::string_view bytes);

} // namespace elsa::ml::detail
