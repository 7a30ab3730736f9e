#pragma once

// What the files of laboratory scanners share.

#include "elsa/io/detail/ImageScan.h"

#include <map>

namespace elsa::detail {

/// The lines of the form key=value. Capitals and spaces in a key do not count, since versions differ in them.
class Entries {
public:
    explicit Entries(const std::filesystem::path& path);

    bool has(const std::string& key) const;
    /// Empty if it is missing.
    std::string text(const std::string& key) const;
    /// These refuse an entry that is missing.
    double number(const std::string& key, double low = -1e9) const;
    double length(const std::string& key) const { return number(key, 1e-9); }

    std::string name;

private:
    std::map<std::string, std::string> values_;
};

/// Even steps in degrees, by the entries of these keys. The first angle is 0 if its entry is missing.
void setAngles(FoundScan& scan, const Entries& entries, const char* countKey, const std::string& firstKey,
               const char* stepKey);

/// `path` if it is such a file, or else the one in that folder; empty if there is none.
std::filesystem::path scannerFileAt(const std::filesystem::path& path, bool (*isOne)(const std::filesystem::path&));

/// The TIFFs beside `file`, with the geometry that `read` takes from its entries. `path` is what the user has named.
FoundScan findScannerScan(const std::filesystem::path& path, const ReadOptions& options,
                          const std::filesystem::path& file, void (*read)(const Entries&, FoundScan&));

} // namespace elsa::detail
