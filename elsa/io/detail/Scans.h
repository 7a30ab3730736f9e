#pragma once

// The readers of each layout, which `readScan` chooses from.

#include "elsa/io/detail/AngleLists.h"

namespace elsa::detail {

inline constexpr Index maxViews = 10'000'000;

/// What a file or a folder holds, before the options are applied.
struct FoundScan {
    Frames projections;
    ScanParts parts;
    /// Reads the scan's own angles, or throws an error that says where they were looked for.
    std::function<AngleList()> angles;
    /// If flats and darks stand among the projections: the number of all frames, and which are projections.
    Index frames = 0;
    std::vector<Index> views = {};
};

/// `dataset` may be empty.
FoundScan findHdf5Scan(const std::filesystem::path& path, const std::string& dataset);

/// A TIFF or NPY file, a folder or a pattern. Flats and darks are found by name, unless the options give them.
FoundScan findImageScan(const std::filesystem::path& path, const ReadOptions& options);

/// Whether this is a SkyScan .log or a Nikon .xtekct file.
bool isScannerFile(const std::filesystem::path& path);
/// Adds the geometry and the angles that such a file states.
void readScannerFile(const std::filesystem::path& path, FoundScan& scan);
/// What the names of its projections start with, in lower case.
std::string projectionPrefix(const std::filesystem::path& scannerFile);

} // namespace elsa::detail
