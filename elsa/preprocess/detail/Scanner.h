#pragma once

#include "elsa/compute/detail/Place.h"
#include "elsa/core/DataContainer.h"
#include "elsa/preprocess/detail/Findings.h"

namespace elsa::detail {

/// What a scanner does to line integrals p, as far as its scan shows. A pixel counts Poisson(photons exp(-scale p)).
/// Their light spreads by a Gaussian, and the electronics add white noise. Lengths are in the views' pixels.
struct Scanner {
    /// 1, unless the scan is stored as attenuation in another unit.
    double scale = 1;
    double photons = 1e12;
    /// Its deviation, in photons.
    double readNoise = 0;
    /// The deviations of the Gaussians that spread the noise and the signal.
    double noiseBlur = 0, blur = 0;
    /// The deviation of what each pixel adds to p in every view.
    double rings = 0;
    /// How often a frame is stored, on average. The copies bring no photons of their own.
    double repeats = 1;
    /// The mean of p, and a typical greatest value.
    double mean = 0, contrast = 0;
    /// Whether the object reaches beyond the detector, or its values lie on no air at 0.
    bool truncated = false;
    /// Whether its slices fall below 0 over whole regions, as beam hardening and scatter make them. Only slices tell.
    bool negative = false;

    bool allowsNegatives() const { return truncated || negative; }

    /// The variance of p's noise where p has its mean, if it were not blurred, and that of the read noise there.
    double photonVariance() const;
    double readVariance() const;

    /// Whether so few photons pass the object that the logarithm of their count is too high on average.
    bool isStarved() const;
    /// Takes that bias out of line integrals: they become the logarithm of the count and a half (Anscombe, 1956).
    void unbias(DataContainer<float>& lines, const Place& place = {}) const;
};

/// From rows of line integrals (view, row, column), which need not be adjacent. `rows` is the detector's number.
Scanner estimateScanner(const DataContainer<float>& lines, const std::vector<double>& angles, Index rows,
                        bool fromCounts);

Findings findingsOf(const Scanner& scanner);
std::optional<Scanner> scannerIn(const Findings& findings);

} // namespace elsa::detail
