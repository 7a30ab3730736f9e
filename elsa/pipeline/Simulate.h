#pragma once

#include "elsa/geometry/Scan.h"

namespace elsa {

struct SimulateOptions {
    /// "foam" or "shepp-logan"
    std::string phantom = "foam";
    /// The detector's columns, and the width of a slice.
    Index size = 256;
    Index slices = 16;
    /// Over half a turn. By default one and a half times the size.
    std::optional<Index> views = {};
    /// For each pixel and view, without the object.
    double photons = 500;
    /// The detector column of the axis; by default the middle.
    std::optional<double> center = {};
    std::uint64_t seed = 0;
};

struct Simulation {
    /// Exact projections with Poisson noise, and exact flats and darks.
    Scan scan;
    /// (z, y, x), per pixel. It is scaled so that the object absorbs about half of the beam.
    DataContainer<float> truth;
};

Simulation simulate(const SimulateOptions& options = {});

/// Writes the scan, and the truth if it has a name.
Simulation simulateToFiles(const std::filesystem::path& scan, const std::filesystem::path& truth,
                           const SimulateOptions& options = {}, bool overwrite = false);

/// In dB, within the disc of radius 0.47 of the width, with the truth's range as the peak.
double volumePsnr(const DataContainer<float>& volume, const DataContainer<float>& truth);

} // namespace elsa
