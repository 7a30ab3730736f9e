#pragma once

#include "elsa/core/DataContainer.h"

#include <filesystem>

namespace elsa {

/// Writes slices (y, x) of one shape side by side as a PNG. They share the grey scale that suits the last one, and
/// small ones are enlarged.
void writePicture(const std::filesystem::path& path, const std::vector<DataContainer<float>>& slices,
                  bool overwrite = false);

} // namespace elsa
