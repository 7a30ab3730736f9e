// Bruker's SkyScan: TIFFs beside a .log file.

#include "elsa/core/detail/Text.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/io/detail/ScannerFiles.h"

#include <fstream>

namespace elsa::detail {
namespace {

bool isLog(const std::filesystem::path& path) {
    if (endingOf(path) != ".log")
        return false;
    std::string start(1 << 14, '\0');
    std::ifstream(path).read(start.data(), std::ssize(start));
    // One that was saved as UTF-16 must be refused by name, or its cone would be taken for a parallel beam.
    std::erase(start, '\0');
    return lowerCase(start).find("object to source") != std::string::npos;
}

void readSkyScan(const Entries& entries, FoundScan& scan) {
    ScanParts& parts = scan.parts;
    parts.sourceOrigin = entries.length("Object to Source (mm)");
    parts.sourceDetector = entries.length("Camera to Source (mm)");
    // The pixel size at the axis has the camera's binning counted in.
    parts.pixelSize = entries.has("Image Pixel Size (um)")
                          ? entries.length("Image Pixel Size (um)") / 1000 * *parts.sourceDetector / *parts.sourceOrigin
                          : entries.length("Camera Pixel Size (um)") / 1000;
    if (entries.has("Optical Axis (line)"))
        if (const double row = entries.number("Optical Axis (line)"); row > 0 && row < scan.projections.shape()[1])
            parts.centerRow = row;
    setAngles(scan, entries, "Number of Files", "(none)", "Rotation Step (deg)");
}

} // namespace

Format skyScanFormat() {
    return {.matches = [](const std::filesystem::path& path) { return !scannerFileAt(path, isLog).empty(); },
            .open =
                [](const std::filesystem::path& path, const ReadOptions& options) {
                    return findScannerScan(path, options, scannerFileAt(path, isLog), readSkyScan);
                }};
}

} // namespace elsa::detail
