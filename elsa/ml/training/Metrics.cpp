#include "elsa/ml/training/Metrics.h"

#include "elsa/core/detail/Names.h"
#include "elsa/ml/training/detail/Targets.h"

#include <cmath>
#include <numeric>

namespace elsa::ml {
namespace {

using namespace detail;

template <class T>
void requirePair(const char* metric, const DataContainer<T>& prediction, const Shape& target, double range = 1) {
    if (prediction.shape() != target || prediction.rank() < 2 || prediction.empty())
        fail<ShapeError>("{}: expected two arrays (batch, channel, ...) of one shape, got {} and {}", metric,
                         toString(prediction.shape()), toString(target));
    requireWithin("a metric's range", range, 1e-30, 1e30);
}

constexpr Index window = 11;

/// The Gaussian means of an image, wherever the window fits.
std::vector<double> localMeans(std::vector<double> values, const Shape& sizes) {
    std::array<double, window> taps{};
    for (Index k = 0; k < window; ++k)
        taps[k] = std::exp(-std::pow((k - (window - 1) / 2.0) / 1.5, 2) / 2);
    const double total = std::accumulate(taps.begin(), taps.end(), 0.0);

    // Each pass filters the first axis and makes it the last.
    for (const Index size : sizes) {
        const Index rest = std::ssize(values) / size;
        const Index kept = size - window + 1;
        std::vector<double> filtered(rest * kept);
        for (Index i = 0; i < kept; ++i)
            for (Index k = 0; k < window; ++k)
                for (Index j = 0; j < rest; ++j)
                    filtered[j * kept + i] += taps[k] / total * values[(i + k) * rest + j];
        values = std::move(filtered);
    }
    return values;
}

} // namespace

Metric::Metric(std::string name, double range) : name_(std::move(name)), range_(range) {
    Names<int, 3>{"metric", {"psnr", "ssim", "accuracy"}}.parse(name_);
    requireWithin("a metric's range", range, 1e-30, 1e30);
}

template <class T>
double psnr(const DataContainer<T>& prediction, const DataContainer<T>& target, double range) {
    requirePair("psnr", prediction, target.shape(), range);
    const Index samples = prediction.shape(0);
    const Index size = prediction.size() / samples;
    double sum = 0;
    for (Index sample = 0; sample < samples; ++sample) {
        double squares = 0;
        for (Index i = sample * size; i < (sample + 1) * size; ++i)
            squares += std::pow(static_cast<double>(prediction[i]) - target[i], 2);
        sum += 10 * std::log10(range * range * size / squares);
    }
    return sum / samples;
}

template <class T>
double ssim(const DataContainer<T>& prediction, const DataContainer<T>& target, double range) {
    requirePair("ssim", prediction, target.shape(), range);
    const Shape sizes(target.shape().begin() + 2, target.shape().end());
    if (sizes.empty() || std::ranges::min(sizes) < window)
        fail<ShapeError>("ssim: needs images of at least {} along each axis, got {}", window, toString(target.shape()));
    const Index points = elementCount(sizes);
    const double c1 = std::pow(0.01 * range, 2);
    const double c2 = std::pow(0.03 * range, 2);

    double sum = 0;
    double count = 0;
    for (Index first = 0; first < target.size(); first += points) {
        const auto meansOf = [&](auto term) {
            std::vector<double> values(points);
            std::transform(&prediction[first], &prediction[first] + points, &target[first], values.begin(), term);
            return localMeans(std::move(values), sizes);
        };
        const auto a = meansOf([](double x, double) { return x; });
        const auto b = meansOf([](double, double y) { return y; });
        const auto squares = meansOf([](double x, double y) { return x * x + y * y; });
        const auto products = meansOf([](double x, double y) { return x * y; });
        for (std::size_t i = 0; i < a.size(); ++i, ++count) {
            const double both = a[i] * b[i];
            const double each = a[i] * a[i] + b[i] * b[i];
            sum += (2 * both + c1) * (2 * (products[i] - both) + c2) / ((each + c1) * (squares[i] - each + c2));
        }
    }
    return sum / count;
}

template <class T>
double accuracy(const DataContainer<T>& prediction, const DataContainer<T>& target) {
    const bool labels = prediction.rank() >= 2 && fitsPositions(target.shape(), prediction.shape());
    requirePair("accuracy", prediction, labels ? prediction.shape() : target.shape());
    const Index classes = prediction.shape(1);
    const Index points = imageSize(prediction.shape());
    const auto classOf = [&](const DataContainer<T>& scores, Index position) -> Index {
        const T* first = &scores[position / points * classes * points + position % points];
        Index best = 0;
        for (Index c = 1; c < classes; ++c)
            best = first[c * points] > first[best * points] ? c : best;
        return classes == 1 ? *first > T(0.5) : best;
    };
    const Index positions = prediction.size() / classes;
    Index right = 0;
    for (Index position = 0; position < positions; ++position)
        right +=
            classOf(prediction, position) == (labels && classes > 1 ? target[position] : classOf(target, position));
    return static_cast<double>(right) / positions;
}

template <class T>
DataContainer<T> oneHot(const DataContainer<T>& labels, Index classes) {
    const Index samples = labels.shape(0);
    requireLabels(labels, requireCount("the number of classes", classes));
    Shape shape(labels.rank() + 1, samples);
    std::ranges::copy(labels.shape(), shape.begin() + 1);
    shape.at(1) = classes;
    DataContainer<T> result(shape);
    for (Index i = 0, points = labels.size() / std::max<Index>(samples, 1); i < labels.size(); ++i)
        result[(i / points * classes + static_cast<Index>(labels[i])) * points + i % points] = 1;
    return result;
}

template double psnr(const DataContainer<float>&, const DataContainer<float>&, double);
template double psnr(const DataContainer<double>&, const DataContainer<double>&, double);
template double ssim(const DataContainer<float>&, const DataContainer<float>&, double);
template double ssim(const DataContainer<double>&, const DataContainer<double>&, double);
template double accuracy(const DataContainer<float>&, const DataContainer<float>&);
template double accuracy(const DataContainer<double>&, const DataContainer<double>&);
template DataContainer<float> oneHot(const DataContainer<float>&, Index);
template DataContainer<double> oneHot(const DataContainer<double>&, Index);

} // namespace elsa::ml
