#pragma once

// Scans whose frames are TIFF or NPY files, where the names tell which is which.

#include "elsa/io/detail/Formats.h"

namespace elsa::detail {

/// A file in which a scanner states its geometry, beside the frames.
struct ScannerFile {
    std::filesystem::path path;
    /// What the names of its projections start with, in lower case.
    std::string prefix;
    /// Adds the geometry and the angles.
    std::function<void(FoundScan&)> read;
};

/// A file, a folder or a pattern. Flats and darks are found by name, unless the options give them.
FoundScan findImageScan(const std::filesystem::path& path, const ReadOptions& options,
                        const std::optional<ScannerFile>& scanner = {});

} // namespace elsa::detail
