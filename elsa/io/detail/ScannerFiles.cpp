// The files in which laboratory scanners state their geometry. Both have lines of the form key=value.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/OpenFile.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/io/detail/Scans.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

namespace elsa::detail {
namespace {

class Entries {
public:
    explicit Entries(const std::filesystem::path& path) : name(path.string()) {
        std::istringstream text(readText(path, 1 << 24));
        for (std::string line; std::getline(text, line);)
            if (const std::size_t equals = line.find('='); equals != std::string::npos)
                values_.emplace(keyOf(line.substr(0, equals)), trimmed(std::string_view(line).substr(equals + 1)));
    }

    std::string text(const std::string& key) const { return has(key) ? values_.at(keyOf(key)) : ""; }
    bool has(const std::string& key) const { return values_.contains(keyOf(key)); }

    double number(const std::string& key, double low = -1e9) const {
        std::string written = text(key);
        std::ranges::replace(written, ',', '.');
        const auto value = parseNumber(written);
        if (!has(key))
            fail<FileError>("{}: has no entry '{}', which the geometry needs", name, key);
        if (!value || std::isnan(*value) || *value < low || *value > 1e9)
            fail<FileError>("{}: '{}' is '{:.40}', expected a {}number", name, key, text(key),
                            low > 0 ? "positive " : "");
        return *value;
    }
    double length(const std::string& key) const { return number(key, 1e-9); }

    std::string name;

private:
    /// Versions differ in capitals and spaces.
    static std::string keyOf(std::string key) {
        std::erase_if(key, [](char c) { return c == ' ' || c == '\t'; });
        return lowerCase(key);
    }

    std::map<std::string, std::string> values_;
};

void setAngles(FoundScan& scan, const Entries& entries, const char* countKey, const std::string& firstKey,
               const char* stepKey) {
    scan.angles = [=, views = scan.projections.count()] {
        // Some scanners add a last view that repeats the first.
        if (entries.has(countKey) && std::abs(entries.number(countKey) + 0.5 - views) > 0.5)
            fail<FileError>("{}: states {} projections, and there are {}; give their angles with --angles",
                            entries.name, entries.text(countKey), views);
        const double first = entries.has(firstKey) ? entries.number(firstKey) : 0;
        const double step = entries.number(stepKey);
        AngleList angles{std::vector<double>(views), "deg"};
        for (Index view = 0; view < views; ++view)
            angles.values[view] = first + step * view;
        return angles;
    };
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

bool isScannerFile(const std::filesystem::path& path) {
    if (endingOf(path) != ".log")
        return endingOf(path) == ".xtekct";
    std::string start(1 << 14, '\0');
    std::ifstream(path).read(start.data(), std::ssize(start));
    std::erase(start, '\0');
    return lowerCase(start).find("object to source") != std::string::npos;
}

void readScannerFile(const std::filesystem::path& path, FoundScan& scan) {
    const Entries entries(path);
    endingOf(path) == ".log" ? readSkyScan(entries, scan) : readNikon(entries, scan);
    assume("{}: the source is {:g} mm from the axis and {:g} mm from the detector, whose pixels measure {:g} mm",
           entries.name, *scan.parts.sourceOrigin, *scan.parts.sourceDetector, *scan.parts.pixelSize);
}

std::string projectionPrefix(const std::filesystem::path& scannerFile) {
    const Entries entries(scannerFile);
    for (const char* key : {"Filename Prefix", "InputName", "Name"})
        if (entries.has(key))
            return lowerCase(entries.text(key));
    return lowerCase(scannerFile.stem().string());
}

} // namespace elsa::detail
