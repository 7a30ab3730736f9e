// A beam of many energies hardens in matter, so its line integrals grow more slowly than the path.
#pragma once

#include "elsa/compute/detail/Place.h"
#include "elsa/preprocess/detail/AxisSearch.h"
#include "elsa/preprocess/detail/CoarseSlices.h"

#include <array>

namespace elsa::detail {

/// The coefficients of 1, p, p² and so on.
using Polynomial = std::vector<double>;
void applyPolynomial(const Polynomial& polynomial, DataContainer<float>& values, const Place& place = {});

/// In a parallel beam, a slice has the same mass in every view. A hardened beam loses more of it where paths are long.
class MassBalance {
public:
    /// Of an object within the detector.
    explicit MassBalance(const Sinograms& parallel);

    /// The quadratic that makes the masses equal, if it leaves less than this share of how they differ.
    std::optional<Polynomial> proof(double share) const;
    /// Whether a cubic leaves them about as equal as that does.
    bool allows(const Polynomial& cubic) const;

private:
    double imbalance(double square, double cube) const;

    /// The products of the changes of the sums of p, p² and p³ from sector to sector.
    std::array<std::array<double, 3>, 3> products_{};
    double freedom_ = 0, highest_ = 0, mass_ = 0;
};

/// Otsu's split of values into two classes.
struct Classes {
    explicit Classes(std::vector<float> values);

    double upper = 0;
    /// The upper one's share of the values, and the share of their variance that lies between the classes.
    double share = 0, separation = 0;
};

/// From 0 to 1, as values rise through `level` / 2. It keeps the partial volumes of edges, and drops noise.
DataContainer<float> softMask(DataContainer<float> image, double level);

/// For an object of one material: the cubic that turns line integrals into its paths' lengths, which its segmentation
/// gives. Nothing if it does not split into air and matter.
std::optional<Polynomial> flatteningCubic(const CoarseSlices& slices);

/// The same for a cylinder, which may have holes, from its outline in each view. It needs no reconstruction, so a few
/// directions are enough. Nothing if the outline's width changes.
std::optional<Polynomial> cylinderQuadratic(const DataContainer<float>& parallel);

} // namespace elsa::detail
