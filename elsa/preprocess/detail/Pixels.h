#pragma once

// From a detector's values to transmission, with bad pixels repaired. Nothing here mixes views.

#include "elsa/geometry/Scan.h"

#include <array>

namespace elsa::detail {

/// How many values of a detector row were changed, by cause.
struct Repairs {
    enum Cause { Measured, Dead, DropOut, Floored, Zinger, Causes };

    std::array<Index, Causes> counts{};
};

/// What turns the values of some rows into transmission.
class Calibration {
public:
    struct Sources {
        Frames flats, darks;
        /// The beam, if there are no flats.
        double white = 1;
        /// Attenuation is left as it is, but for its bad pixels.
        bool attenuation = false;
        bool zingers = false;
    };

    /// `probes` are some views of these rows, in which stuck pixels show.
    Calibration(const Sources& sources, Range rows, Index step, const DataContainer<float>& probes);

    /// In place, for (view, row, column). The result is finite, and positive unless it is attenuation.
    std::vector<Repairs> apply(DataContainer<float>& values) const;

    /// The views of so many that serve as probes.
    static std::vector<Index> probeViews(Index views);

private:
    void markDead(Index row, const DataContainer<float>& probes);
    void repair(float* line, Index row, Repairs& repairs) const;

    Index columns_;
    bool attenuation_, zingers_;
    /// By pixel. The beam of a dead one is NaN.
    std::vector<float> dark_, beam_;
    /// By row: the least signal above the dark.
    std::vector<float> floor_;
};

} // namespace elsa::detail
