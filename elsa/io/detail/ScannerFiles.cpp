#include "elsa/io/detail/ScannerFiles.h"

#include "elsa/core/detail/OpenFile.h"
#include "elsa/core/detail/Text.h"
#include "elsa/io/detail/FileNames.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

namespace fs = std::filesystem;

std::string keyOf(std::string key) {
    std::erase_if(key, [](char c) { return c == ' ' || c == '\t'; });
    return lowerCase(key);
}

std::string projectionPrefix(const Entries& entries, const fs::path& file) {
    for (const char* key : {"Filename Prefix", "InputName", "Name"})
        if (entries.has(key))
            return lowerCase(entries.text(key));
    return lowerCase(file.stem().string());
}

} // namespace

Entries::Entries(const fs::path& path) : name(path.string()) {
    for (const std::string& line : linesOf(readText(path, 1 << 24)))
        if (const std::size_t equals = line.find('='); equals != std::string::npos)
            values_.emplace(keyOf(line.substr(0, equals)), trimmed(std::string_view(line).substr(equals + 1)));
}

bool Entries::has(const std::string& key) const {
    return values_.contains(keyOf(key));
}

std::string Entries::text(const std::string& key) const {
    return has(key) ? values_.at(keyOf(key)) : "";
}

double Entries::number(const std::string& key, double low) const {
    std::string written = text(key);
    std::ranges::replace(written, ',', '.');
    const auto value = parseNumber(written);
    if (!has(key))
        fail<FileError>("{}: has no entry '{}', which the geometry needs", name, key);
    if (!value || std::isnan(*value) || *value < low || *value > 1e9)
        fail<FileError>("{}: '{}' is '{:.40}', expected a {}number", name, key, text(key), low > 0 ? "positive " : "");
    return *value;
}

void setAngles(FoundScan& scan, const Entries& entries, const char* countKey, const std::string& firstKey,
               const char* stepKey) {
    scan.angles = [=, views = scan.numbered ? scan.frames : scan.projections.count()] {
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

fs::path scannerFileAt(const fs::path& path, bool (*isOne)(const fs::path&)) {
    std::error_code error;
    Paths found = fs::is_directory(path, error) ? entriesOf(path) : Paths{path};
    std::erase_if(found, [&](const fs::path& file) { return fs::is_directory(file, error) || !isOne(file); });
    // A reconstruction by the scanner's software leaves one of its own, with a longer name.
    return found.empty() ? fs::path()
                         : std::ranges::min(found, {}, [](const fs::path& file) { return file.native().size(); });
}

FoundScan findScannerScan(const fs::path& path, const ReadOptions& options, const fs::path& file,
                          void (*read)(const Entries&, FoundScan&)) {
    const Entries entries(file);
    return findImageScan(path, options, ScannerFile{file, projectionPrefix(entries, file), [&](FoundScan& scan) {
                                                        read(entries, scan);
                                                    }});
}

} // namespace elsa::detail
