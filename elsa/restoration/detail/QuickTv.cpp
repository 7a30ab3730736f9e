// The primal-dual method of Chambolle and Pock (2011), whose dual step is a filter along the rows. A ramp makes all
// frequencies converge alike, and it levels off where the views no longer overlap in the Fourier plane, so that few
// views do not diverge as FBP's steps do. The blur and the colour of the noise are filters too, so the dual variable
// stays a spectrum. The mean of all views has one of its own, since rings add to its noise alone.

#include "elsa/restoration/detail/QuickTv.h"

#include "elsa/core/detail/Gaussian.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Random.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/projectors/Fbp.h"
#include "elsa/projectors/detail/Fft.h"
#include "elsa/projectors/detail/FourierProjector.h"
#include "elsa/restoration/detail/TvDenoiser.h"

#include <algorithm>
#include <numeric>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// A filter with a memory: state = keep · state + take · spectrum, and it gives out · state.
struct Recursion {
    std::vector<float> keep, take, out;
};

/// Filters the rows of (view, row, column) in place: their mean over the views with one recursion, and the rest with
/// another. Two views share a complex transform.
class RowFilters {
public:
    RowFilters(const Shape& shape, Recursion ofRest, Recursion ofMean)
        : fft_(std::ssize(ofRest.keep)), pairs_(ceilDiv(shape[0], 2)), ofRest_(std::move(ofRest)),
          ofMean_(std::move(ofMean)), states_(shape[1] * (pairs_ + 1) * fft_.length()) {}

    void apply(Array& lines) {
        const Index views = lines.shape(0);
        const Index rows = lines.shape(1);
        const Index columns = lines.shape(2);
        Array before({rows, columns});
        for (Index view = 0; view < views; ++view)
            before += lines.slice(view);
        before *= 1.0F / static_cast<float>(views);
        Array after(before.shape());
        const auto values = fft_.array(), spectrum = fft_.array();
        for (Index row = 0; row < rows; ++row) {
            std::copy_n(&before(row, 0), columns, values.get());
            filter(ofMean_, row, pairs_, columns, values.get(), spectrum.get());
            std::transform(values.get(), values.get() + columns, &after(row, 0),
                           [](Complex value) { return value.real(); });
        }
        parallelFor(pairs_, [&](Range pairs) {
            const auto both = fft_.array(), waves = fft_.array();
            for (Index pair = pairs.begin; pair < pairs.end; ++pair)
                for (Index row = 0; row < rows; ++row) {
                    float* one = &lines(2 * pair, row, 0);
                    float* other = &lines(std::min(2 * pair + 1, views - 1), row, 0);
                    const float* oldMean = &before(row, 0);
                    const float* newMean = &after(row, 0);
                    for (Index x = 0; x < columns; ++x)
                        both[x] = {one[x] - oldMean[x], other[x] - oldMean[x]};
                    filter(ofRest_, row, pair, columns, both.get(), waves.get());
                    for (Index x = 0; x < columns; ++x) {
                        other[x] = both[x].imag() + newMean[x];
                        one[x] = both[x].real() + newMean[x];
                    }
                }
        });
    }

private:
    void filter(const Recursion& by, Index row, Index pair, Index columns, Complex* values, Complex* spectrum) {
        const Index length = fft_.length();
        Complex* state = &states_[(row * (pairs_ + 1) + pair) * length];
        std::fill(values + columns, values + length, 0);
        fft_.forward(values, spectrum);
        for (Index k = 0; k < length; ++k) {
            state[k] = by.keep[k] * state[k] + by.take[k] * spectrum[k];
            spectrum[k] = by.out[k] * state[k];
        }
        fft_.inverse(spectrum, values);
    }

    Fft fft_;
    Index pairs_;
    Recursion ofRest_, ofMean_;
    std::vector<Complex> states_;
};

/// Of a Gaussian's taps, at a frequency in cycles a pixel.
double responseOf(double deviation, double frequency) {
    const std::vector<float> taps = gaussianTaps(deviation);
    double sum = 0;
    for (Index i = 0; i < std::ssize(taps); ++i)
        sum += taps[i] * std::cos(2 * pi * frequency * (i - (std::ssize(taps) - 1) / 2.0));
    return sum;
}

Projector oneSliceOf(const Projector& projector) {
    const Index size = projector.domain().shape().back();
    return {projector.geometry(), {1, size, size}, projector.options()};
}

} // namespace

QuickTv::QuickTv(const Projector& projector, const Scanner& scanner) : scanner_(scanner) {
    const CircularBeam& beam = *circularBeam(projector.geometry());
    const auto views = static_cast<double>(beam.views());
    const auto size = static_cast<double>(projector.domain().shape().back());
    const double covered = std::clamp(arcOf(beam.angles(), pi).length, 0.1, pi);
    // The normal operator's gain at a frequency, for voxels of the size 1.
    const auto gain = [&](double frequency) { return views / (covered * (frequency + 0.35 / size)) + size; };

    // The projector is not the scanner, so even a scan without noise is not trusted in full.
    const double floor = std::pow(0.004 * scanner.contrast, 2) + 1e-30;
    const std::vector<float> taps = gaussianTaps(scanner.noiseBlur);
    // The blur along the columns, which a slice by itself cannot undo, takes a part of the noise with it.
    const double blurred =
        scanner.photonVariance() * std::sqrt(std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0));
    const double white = scanner.readVariance() + floor;
    const Index length = Fft::quickLength(beam.columns() + beam.columns() / 4 + 16);
    for (Index k = 0; k < length; ++k) {
        const double frequency = static_cast<double>(std::min(k, length - k)) / length;
        blur_.push_back(responseOf(scanner.blur, frequency));
        noise_.push_back(std::max(
            (blurred * std::pow(responseOf(scanner.noiseBlur, frequency), 2) + white) / (blurred + white), 0.1));
        steps_.push_back(1 / (gain(frequency) * std::max(blur_.back() * blur_.back(), 0.1)));
    }

    // The steps are as long as the largest eigenvalue allows.
    Recursion ramp{std::vector<float>(length), {}, std::vector<float>(length, 1.0F / length)};
    for (Index k = 0; k < length; ++k)
        ramp.take.push_back(static_cast<float>(steps_[k] * blur_[k] * blur_[k]));
    const auto one = fasterPair(oneSliceOf(projector));
    RowFilters filters(one->range().shape(), ramp, ramp);
    Array probe(one->domain());
    std::ranges::generate(probe, [random = Random(0)]() mutable { return random.uniform(-1, 1.2); });
    double largest = 1;
    for (int round = 0; round < 6; ++round) {
        Array lines = one->apply(probe *= static_cast<float>(1 / std::sqrt(dot(probe, probe))));
        filters.apply(lines);
        probe = one->applyAdjoint(lines);
        largest = std::sqrt(dot(probe, probe));
    }
    for (double& step : steps_)
        step /= 1.2 * largest;

    const double voxel = projector.voxelSize();
    primalStep_ = 6 / (gain(0.25) * voxel * voxel);
    weight_ = 0.8 * std::sqrt((blurred + white) * views * 2 / 3) * voxel;
    // A tenth of the rings' power does best, since the penalty would flatten the object's own round walls too.
    rings_ = 0.1 * scanner.rings * scanner.rings * views / (blurred + white);
}

QuickTv::Fit QuickTv::solve(const Projector& projector, const Array& given, Index iterations, bool acrossSlices) const {
    const Array contained = scanner_.truncated ? containedLines(projector, given) : Array();
    const Array& lines = scanner_.truncated ? contained : given;
    const auto recursion = [&](double moreNoise) {
        Recursion filter;
        for (std::size_t k = 0; k < steps_.size(); ++k) {
            const double step = steps_[k] / primalStep_;
            const double keep = 1 / (1 + step * (noise_[k] + moreNoise));
            filter.keep.push_back(static_cast<float>(keep));
            filter.take.push_back(static_cast<float>(keep * step));
            filter.out.push_back(static_cast<float>(-primalStep_ * blur_[k] / static_cast<double>(steps_.size())));
        }
        return filter;
    };
    RowFilters dual(lines.shape(), recursion(0), recursion(rings_));
    const auto pair = fasterPair(projector);
    const auto measured = [&](const Array& volume) {
        return scanner_.blur > 0 ? blurredAlong(pair->apply(volume), -1, scanner_.blur) : pair->apply(volume);
    };

    TvDenoiser denoiser(projector.domain().shape(), primalStep_ * weight_, !scanner_.allowsNegatives(), acrossSlices);
    Array x(projector.domain());
    Array other = fbp(projector, lines, {Filter::Hann});
    denoiser.apply(other, 10, x);
    other.assign(x);
    for (Index iteration = 0; iteration < iterations; ++iteration) {
        Array misfit = measured(other);
        dual.apply(misfit -= lines);
        Array moved = pair->applyAdjoint(misfit);
        denoiser.apply(moved += x, 4, other);
        std::swap(x, other);
        // One more step of the same length ahead.
        std::ranges::transform(x, other, other.begin(), [](float now, float before) { return 2 * now - before; });
    }
    Array residual = measured(x);
    std::ranges::transform(lines, residual, residual.begin(), std::minus());
    return {std::move(x), std::move(residual)};
}

Array containedLines(const Projector& projector, const Array& lines) {
    const Array smooth = blurredAlong(lines, -1, lines.shape(2) / 32.0);
    Array contained = fasterPair(projector)->apply(fbp(projector, smooth));
    return std::move((contained += lines) -= smooth);
}

} // namespace elsa::detail
