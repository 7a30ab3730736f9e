#pragma once

// NumPy's format.

#include "elsa/geometry/Scan.h"

namespace elsa::detail {

/// An array of three axes, or one frame.
Frames npyFrames(const std::filesystem::path& path);

/// An array that has at most `limit` values, along one axis.
std::vector<double> npyNumbers(const std::filesystem::path& path, Index limit);

/// `type` is such as "<f4".
std::string npyHeader(const Shape& shape, const char* type);

} // namespace elsa::detail
