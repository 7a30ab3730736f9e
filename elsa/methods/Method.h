#pragma once

#include "elsa/settings/Options.h"

namespace elsa {

/// "fbp", "sirt", "cgls", "tv", "learned", "pnp"
Method parseMethod(const std::string& name);
std::string toString(Method method);

} // namespace elsa
