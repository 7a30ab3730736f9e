#pragma once

#include <string>

namespace elsa {

/// The ramp of filtered back-projection, alone or under a window. Each is smoother than the one before.
enum class Filter { Ramp, SheppLogan, Hann };

/// "ramp", "shepp-logan", "hann"
Filter parseFilter(const std::string& name);
std::string toString(Filter filter);

} // namespace elsa
