#pragma once

// Whether any object has these views. It works on a coarse copy, where the answer is quick and noise counts for little.

#include "elsa/preprocess/detail/Views.h"

namespace elsa::detail {

/// So many rows from all heights; in a cone those that are level with the source, which form a fan.
Region rowsToCheck(const Views& views, Index most);

class CoarseViews {
public:
    /// From (view, row, column), in the order of the scan.
    explicit CoarseViews(const DataContainer<float>& lines);

    /// Whether there are enough, and they change clearly more than their noise does.
    bool tell() const { return signal_ > 2 * noise_; }
    /// Whether air lies on both sides of all.
    bool contained() const;

    /// The share of their changes that the best object leaves unexplained, beyond the noise, with the axis where it
    /// fits best. Rings and a beam that flickers do not count. `sourceDetector` is in the lines' pixels, for a fan.
    double misfit(const std::vector<double>& angles, std::optional<double> sourceDetector) const;
    /// Whether a misfit is more than noise, rings or a hardened beam give.
    bool isGross(double misfit) const;

    /// How much the line integrals rise from the first view to the last, if such a beam explains most of the misfit.
    std::optional<double> fading(const std::vector<double>& angles, std::optional<double> sourceDetector) const;

private:
    std::vector<double> kept(const std::vector<double>& angles) const;
    DataContainer<float> residualOf(const DataContainer<float>& values, const std::vector<double>& angles,
                                    std::optional<double> sourceDetector, double center) const;
    double misfitAt(const std::vector<double>& angles, std::optional<double> sourceDetector, double center) const;

    /// Those that it has kept.
    std::vector<Index> views_;
    /// The lines' pixels in one of its own.
    double pitch_ = 1;
    DataContainer<float> values_;
    double signal_ = 0, noise_ = 0;
};

} // namespace elsa::detail
