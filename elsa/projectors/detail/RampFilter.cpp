#include "elsa/projectors/detail/RampFilter.h"

#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Names.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/geometry/detail/Angles.h"

namespace elsa {
namespace {

constexpr detail::Names<Filter, 3> names{"filter", {"ramp", "shepp-logan", "hann"}};

} // namespace

Filter parseFilter(const std::string& name) {
    return names.parse(name);
}

std::string toString(Filter filter) {
    return names[filter];
}

namespace detail {

RampFilter::RampFilter(Index columns, Filter filter) : columns_(columns), fft_(Fft::quickLength(2 * extended())) {
    // The ramp is sampled in space, as by Kak and Slaney. Sampled in frequency it would shift all values.
    const Index length = fft_.length();
    const auto taps = fft_.array();
    const auto spectrum = fft_.array();
    taps[0] = 0.25;
    for (Index k = 1; 2 * k <= length; k += 2)
        taps[k] = taps[length - k] = -1 / (pi * pi * k * k);
    fft_.forward(taps.get(), spectrum.get());

    for (Index k = 0; k < length; ++k) {
        const double phase = pi * std::min(k, length - k) / length;
        const double window = filter == Filter::Hann                   ? std::pow(std::cos(phase), 2)
                              : filter == Filter::SheppLogan && k != 0 ? std::sin(phase) / phase
                                                                       : 1;
        response_.push_back(spectrum[k].real() * window / length);
    }
}

/// The response is real, so two views go through one transform, as its real and its imaginary part. `load` and `store`
/// get a view, a slice, and that row's values at a stride of 2.
template <class Load, class Store>
void RampFilter::convolve(Index views, Index slices, const Load& load, const Store& store) const {
    parallelFor(ceilDiv(views, 2) * slices, [&](Range pairs) {
        const auto input = fft_.array();
        const auto spectrum = fft_.array();
        const auto output = fft_.array();
        for (Index pair = pairs.begin; pair < pairs.end; ++pair) {
            const Index view = pair / slices * 2;
            for (const Index part : {0, 1})
                load(std::min(view + part, views - 1), pair % slices, reinterpret_cast<float*>(input.get()) + part);
            fft_.forward(input.get(), spectrum.get());
            std::transform(response_.begin(), response_.end(), spectrum.get(), spectrum.get(), std::multiplies());
            fft_.inverse(spectrum.get(), output.get());
            for (Index part = 0; part < std::min<Index>(2, views - view); ++part)
                store(view + part, pair % slices, reinterpret_cast<const float*>(output.get()) + part);
        }
    });
}

void RampFilter::apply(const float* projections, Index views, Index slices, Range part, float* filtered) const {
    const auto load = [&](Index view, Index slice, float* values) {
        const float* row = projections + (view * slices + part.begin + slice) * columns_;
        for (Index i = 0; i < extended(); ++i)
            values[2 * i] = row[std::clamp<Index>(i - margin(), 0, columns_ - 1)];
    };
    const auto store = [&](Index view, Index slice, const float* values) {
        for (Index i = 0; i < extended(); ++i)
            filtered[(view * part.size() + slice) * extended() + i] = values[2 * i];
    };
    convolve(views, part.size(), load, store);
}

void RampFilter::applyAdjoint(const float* filtered, Index views, Index slices, Range part, float* projections) const {
    const auto load = [&](Index view, Index slice, float* values) {
        for (Index i = 0; i < extended(); ++i)
            values[2 * i] = filtered[(view * part.size() + slice) * extended() + i];
    };
    const auto store = [&](Index view, Index slice, const float* values) {
        float* row = projections + (view * slices + part.begin + slice) * columns_;
        std::fill_n(row, columns_, 0);
        for (Index i = 0; i < extended(); ++i)
            row[std::clamp<Index>(i - margin(), 0, columns_ - 1)] += values[2 * i];
    };
    convolve(views, part.size(), load, store);
}

} // namespace detail
} // namespace elsa
