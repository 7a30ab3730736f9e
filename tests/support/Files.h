#pragma once

// Files made and read with the libraries themselves, not with elsa.

#include "tests/support/Support.h"

#include <map>

namespace elsa::test {

struct Dataset {
    Array values;
    std::string units = {};
};
using Datasets = std::map<std::string, Dataset>;

/// A small Data Exchange scan of a disc: 24 views of 3 x 32.
Datasets smallScan();

/// As doubles, compressed.
void writeHdf5(const std::filesystem::path& path, const Datasets& datasets);
Array readHdf5(const std::filesystem::path& path, const std::string& dataset);

struct Tiff {
    Array values;
    std::string description;
    float pixelsPerCentimetre = 0;
};
Tiff readTiff(const std::filesystem::path& path);

/// Grey levels from 0 to 255.
Array readPng(const std::filesystem::path& path);

} // namespace elsa::test
