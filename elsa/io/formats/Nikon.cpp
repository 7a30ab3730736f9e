// Nikon: TIFFs beside an .xtekct file.

#include "elsa/core/detail/Logging.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/io/detail/ScannerFiles.h"

namespace elsa::detail {
namespace {

bool isXtekct(const std::filesystem::path& path) {
    return endingOf(path) == ".xtekct";
}

void readNikon(const Entries& entries, FoundScan& scan) {
    ScanParts& parts = scan.parts;
    parts.sourceOrigin = entries.length("SrcToObject");
    parts.sourceDetector = entries.length("SrcToDetector");
    parts.pixelSize = entries.length("DetectorPixelSizeX");
    if (entries.has("DetectorPixelsX") && entries.number("DetectorPixelsX") != scan.projections.shape()[2])
        fail<FileError>("{}: states {} detector columns, and the projections have {}", entries.name,
                        entries.text("DetectorPixelsX"), scan.projections.shape()[2]);
    if (entries.has("WhiteLevel") && parts.flats.count() == 0)
        parts.whiteLevel = entries.length("WhiteLevel");
    for (const char* key : {"DetectorOffsetY", "ObjectTilt", "ObjectRoll"})
        if (entries.has(key) && entries.number(key) != 0)
            warn("{}: {} is {}, which is not applied; see --center-row and --tilt", entries.name, key,
                 entries.text(key));
    setAngles(scan, entries, "Projections", "InitialAngle", "AngularStep");
}

} // namespace

Format nikonFormat() {
    return {.matches = [](const std::filesystem::path& path) { return !scannerFileAt(path, isXtekct).empty(); },
            .open =
                [](const std::filesystem::path& path, const ReadOptions& options) {
                    return findScannerScan(path, options, scannerFileAt(path, isXtekct), readNikon);
                }};
}

} // namespace elsa::detail
