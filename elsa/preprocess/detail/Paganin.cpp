#include "elsa/preprocess/detail/Paganin.h"

#include "elsa/core/detail/Parallel.h"
#include "elsa/geometry/detail/Angles.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

/// The filter's tail falls by e with each `length`.
Index paddedSize(Index size, double length) {
    return Fft::quickLength(size + 2 * static_cast<Index>(std::min(8 * length + 8, 4.0 * size)));
}

/// The first half of the padding continues the end, and the second wraps round to the start.
void pad(Complex* values, Index size, Index padded) {
    std::fill(values + size, values + (size + padded) / 2, values[size - 1]);
    std::fill(values + (size + padded) / 2, values + padded, values[0]);
}

} // namespace

Paganin::Paganin(Index rows, Index columns, double length)
    : rows_(rows), columns_(columns), length_(length), across_(paddedSize(columns, length)),
      down_(paddedSize(rows, length)) {}

double Paganin::lengthFor(double deltaOverBeta, double energy, double distance, double magnification) {
    const double wavelength = 1.239841984e-6 / energy;
    return std::sqrt(deltaOverBeta * wavelength * distance / magnification / (4 * pi));
}

void Paganin::apply(float* frame) const {
    const Index width = across_.length();
    const Index height = down_.length();
    // The rows are real, so half of their waves are enough.
    const Index waves = width / 2 + 1;
    std::vector<Complex> spectra(rows_ * waves);
    const float darkest = *std::min_element(frame, frame + rows_ * columns_);
    parallelFor(rows_, [&](Range rows) {
        const auto from = across_.array(), to = across_.array();
        for (Index y = rows.begin; y < rows.end; ++y) {
            std::copy_n(frame + y * columns_, columns_, from.get());
            pad(from.get(), columns_, width);
            across_.forward(from.get(), to.get());
            std::copy_n(to.get(), waves, &spectra[y * waves]);
        }
    });
    parallelFor(waves, [&](Range mine) {
        const auto column = down_.array(), spectrum = down_.array();
        for (Index k = mine.begin; k < mine.end; ++k) {
            for (Index y = 0; y < rows_; ++y)
                column[y] = spectra[y * waves + k];
            pad(column.get(), rows_, height);
            down_.forward(column.get(), spectrum.get());
            const double across = 2 * pi * length_ * k / width;
            for (Index j = 0; j < height; ++j) {
                const double down = 2 * pi * length_ * std::min(j, height - j) / height;
                spectrum[j] *= static_cast<float>(1 / ((1 + across * across + down * down) * width * height));
            }
            down_.inverse(spectrum.get(), column.get());
            for (Index y = 0; y < rows_; ++y)
                spectra[y * waves + k] = column[y];
        }
    });
    parallelFor(rows_, [&](Range rows) {
        const auto from = across_.array(), to = across_.array();
        for (Index y = rows.begin; y < rows.end; ++y) {
            for (Index k = 0; k < width; ++k)
                from[k] = k < waves ? spectra[y * waves + k] : std::conj(spectra[y * waves + width - k]);
            across_.inverse(from.get(), to.get());
            for (Index x = 0; x < columns_; ++x)
                frame[y * columns_ + x] = std::max(to[x].real(), darkest);
        }
    });
}

} // namespace elsa::detail
