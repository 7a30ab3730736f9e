#include "elsa/preprocess/detail/Air.h"

#include "elsa/preprocess/detail/Statistics.h"

namespace elsa::detail {
namespace {

using Series = std::vector<double>;

/// The mean of some rows, (view, column).
class Sinogram {
public:
    Sinogram(const DataContainer<float>& sample, Range rows, bool attenuation)
        : views_(sample.shape(0)), columns_(sample.shape(2)), width_(std::max<Index>(columns_ / 64, 2)),
          attenuation_(attenuation), values_(views_ * columns_) {
        for (Index view = 0; view < views_; ++view)
            for (Index row = rows.begin; row < rows.end; ++row) {
                const float* line = &sample(view, row, 0);
                for (Index x = 0; x < columns_; ++x)
                    values_[view * columns_ + x] += line[x] / static_cast<float>(rows.size());
            }
        for (Index x = 0; x + width_ <= columns_; x += width_)
            densest_ = std::max(densest_, meanOf(levels({{x, x + width_}})));
    }

    Air measure(const std::vector<Range>& columns) const {
        Air air{columns, levels(columns), noise(columns)};
        air.contrast = densest_ - meanOf(air.levels);
        return air;
    }

    std::optional<Air> find() const {
        std::vector<Air> sides;
        for (const bool right : {false, true})
            if (const Index count = airWidth(right); count > 0)
                sides.push_back(measure({right ? Range{columns_ - count, columns_} : Range{0, count}}));
        if (sides.empty())
            return {};
        const Air& brighter = *std::ranges::max_element(sides, {}, &Air::contrast);
        if (sides.size() == 1 || std::abs(sides[0].contrast - sides[1].contrast) > 0.1 * brighter.contrast)
            return brighter;
        return measure({sides[0].columns[0], sides[1].columns[0]});
    }

private:
    /// Transmission is averaged before its logarithm, which few photons would bias.
    Series levels(const std::vector<Range>& columns) const {
        Series series(views_);
        for (Index view = 0; view < views_; ++view) {
            double sum = 0;
            double count = 0;
            for (const Range part : columns) {
                sum +=
                    std::accumulate(&values_[view * columns_ + part.begin], &values_[view * columns_] + part.end, 0.0);
                count += part.size();
            }
            series[view] = attenuation_ ? sum / count : -std::log(sum / count);
        }
        return series;
    }

    /// From how the steps between columns vary.
    double noise(const std::vector<Range>& columns) const {
        Series variances;
        double count = 0;
        for (const Range part : columns) {
            count += part.size();
            for (Index x = part.begin; x + 1 < part.end; ++x)
                variances.push_back(varianceOf(difference(levels({{x + 1, x + 2}}), levels({{x, x + 1}}))) / 2);
        }
        return variances.empty() ? 0 : meanOf(variances) / count;
    }

    static Series difference(Series a, const Series& b) {
        std::ranges::transform(a, b, a.begin(), std::minus());
        return a;
    }

    Index airWidth(bool right) const {
        const auto block = [&](Index i) {
            return right ? Range{columns_ - (i + 1) * width_, columns_ - i * width_}
                         : Range{i * width_, (i + 1) * width_};
        };
        if (columns_ < 8 * width_ || views_ < 8)
            return 0;
        const Air edge = measure({block(0)});
        // Stored attenuation has had its beam taken out, so its air lies near 0.
        if (edge.contrast <= 0 || (attenuation_ && std::abs(meanOf(edge.levels)) > 0.15 * edge.contrast))
            return 0;
        Index blocks = 1;
        for (; blocks < 8; ++blocks) {
            const Series rise = difference(levels({block(blocks)}), edge.levels);
            const double doubt = 3 * std::sqrt(2 * edge.noise / views_);
            const double mean = meanOf(rise);
            const bool level = doubt < 0.04 * edge.contrast && mean < 0.012 * edge.contrast + doubt &&
                               mean > -0.05 * edge.contrast - doubt;
            const bool steady =
                varianceOf(rise) < 2 * edge.noise * (1.3 + 6 / std::sqrt(views_)) + std::pow(0.01 * edge.contrast, 2);
            if (!level || !steady)
                break;
        }
        // The last block may hold the first trace of the object.
        return (blocks - 1) * width_;
    }

    Index views_, columns_, width_;
    bool attenuation_;
    std::vector<float> values_;
    double densest_ = -INFINITY;
};

} // namespace

std::optional<Air> findAir(const DataContainer<float>& sample, bool attenuation, std::optional<Range> columns) {
    const Index rows = sample.shape(1);
    const Sinogram all(sample, {0, rows}, attenuation);
    std::optional<Air> air = columns ? all.measure({*columns}) : all.find();
    // A holder may fill the detector's width at some heights.
    for (Index part = 0; part < 4 && rows >= 8 && !air; ++part)
        air = Sinogram(sample, {part * rows / 4, (part + 1) * rows / 4}, attenuation).find();
    return air;
}

} // namespace elsa::detail
