#pragma once

#include "elsa/geometry/Scan.h"

namespace elsa {

enum class AngleUnit { Degrees, Radians };

/// "deg" or "rad"
AngleUnit parseAngleUnit(const std::string& name);

struct ReadOptions {
    /// The projections' path inside an HDF5 file. Flats, darks and angles are looked for beside it.
    std::string dataset = {};
    /// Instead of the scan's own: a text file with one angle on each line, or "FIRST:LAST" with both ends included.
    std::string angles = {};
    /// By default the unit that the file states. With none, the span of the angles decides.
    std::optional<AngleUnit> angleUnit = {};
    /// Negates the angles, for a stage that turns the other way.
    bool reverseAngles = false;
};

/// Opens a Data Exchange HDF5 file. Its frames are read when they are needed. Throws `FileError` or `ShapeError`.
Scan readScan(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes a Data Exchange file, which appears only once it is whole.
void writeScan(const std::filesystem::path& path, const Scan& scan, bool overwrite = false);

} // namespace elsa
