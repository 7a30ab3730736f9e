#pragma once

#include "elsa/ml/backend/Stream.h"

namespace elsa::ml::detail {

/// Puts each recipe before the first backward step that reads its value. The others are dropped.
void insertRecipes(Program& program);

} // namespace elsa::ml::detail
