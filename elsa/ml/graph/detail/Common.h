#pragma once

#include "elsa/core/detail/Text.h"

namespace elsa::ml::detail {

using namespace elsa::detail;

} // namespace elsa::ml::detail
