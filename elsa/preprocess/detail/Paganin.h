#pragma once

#include "elsa/projectors/detail/Fft.h"

namespace elsa::detail {

/// Phase retrieval for an object of one material (Paganin and others, 2002): the transmission is filtered with
/// 1 / (1 + (length k)^2).
class Paganin {
public:
    /// `length` is in pixels.
    Paganin(Index rows, Index columns, double length);

    /// In mm, for keV and mm. By the Fresnel scaling theorem, a cone beam acts like a parallel one over
    /// distance / magnification; that length is then measured at the object.
    static double lengthFor(double deltaOverBeta, double energy, double distance, double magnification);

    /// In place. The frame goes on beyond its edges with their values.
    void apply(float* frame) const;

private:
    Index rows_, columns_;
    double length_;
    Fft across_, down_;
};

} // namespace elsa::detail
