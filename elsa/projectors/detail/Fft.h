#pragma once

#include "elsa/core/Shape.h"

#include <complex>
#include <memory>

struct fftwf_plan_s;

namespace elsa::detail {

using Complex = std::complex<float>;

/// Complex transforms of one length, unscaled. They are planned without timing, so that runs repeat, and any number
/// of threads may use one at once.
class Fft {
public:
    /// The least length from `length` on that transforms quickly.
    static Index quickLength(Index length);

    explicit Fft(Index length);

    Index length() const { return length_; }
    /// Zeros, aligned as the transforms need them. Their input and output are two such arrays.
    std::shared_ptr<Complex[]> array() const;
    void forward(const Complex* from, Complex* to) const;
    void inverse(const Complex* from, Complex* to) const;

private:
    Index length_;
    std::shared_ptr<fftwf_plan_s> forward_, inverse_;
};

} // namespace elsa::detail
