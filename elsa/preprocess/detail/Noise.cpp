#include "elsa/preprocess/detail/Noise.h"

#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Random.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/Statistics.h"

#include <array>

namespace elsa::detail {

ColumnNoise noiseByColumn(const DataContainer<float>& values, const std::vector<double>& angles) {
    // The sixth difference along the views, under a smooth window along the row.
    constexpr std::array across{1.0F, -6.0F, 15.0F, -20.0F, 15.0F, -6.0F, 1.0F};
    constexpr std::array window{1.0F, 4.0F, 8.0F, 10.0F, 8.0F, 4.0F, 1.0F};
    constexpr double gain = 924.0 * 262.0;
    const std::vector<Index> order = orderOf(angles, 2 * pi);
    const Index columns = values.shape(2);
    const Index places = columns - std::ssize(window) + 1;
    const Index groups = std::ssize(order) - std::ssize(across) + 1;
    std::vector<double> variances(columns);
    if (places < 1 || groups < 1)
        return {variances};

    const Index rows = std::clamp<Index>((1 << 20) / (groups * places), 1, values.shape(1));
    std::vector squares(groups, std::vector<double>(places));
    parallelFor(groups, [&](Range mine) {
        std::vector<float> line(columns);
        for (Index first = mine.begin; first < mine.end; ++first)
            for (Index row = 0; row < rows; ++row) {
                std::ranges::fill(line, 0);
                for (std::size_t i = 0; i < across.size(); ++i) {
                    const float* from = &values(order[first + i], (2 * row + 1) * values.shape(1) / (2 * rows), 0);
                    for (Index x = 0; x < columns; ++x)
                        line[x] += across[i] * from[x];
                }
                for (Index x = 0; x < places; ++x)
                    squares[first][x] += std::pow(std::inner_product(window.begin(), window.end(), &line[x], 0.0), 2);
            }
    });
    // Where the angles jump, so do the views.
    std::vector<double> means(groups);
    std::ranges::transform(squares, means.begin(), meanOf);
    std::erase_if(squares, [most = 5 * medianOf(means)](const auto& group) { return meanOf(group) > most; });
    for (const auto& group : squares)
        for (Index x = 0; x < columns; ++x)
            variances[x] +=
                group[std::clamp<Index>(x - std::ssize(window) / 2, 0, places - 1)] / (gain * rows * squares.size());
    // Each of the two filters passes about a third and a quarter of the frequencies.
    return {variances, static_cast<double>(rows * places * std::ssize(squares)) / 12};
}

DataContainer<float> freshNoise(const Shape& shape, const std::vector<double>& variances) {
    DataContainer<float> noise(shape);
    Random random(0);
    for (Index i = 0; i < noise.size(); ++i)
        noise[i] = static_cast<float>(std::sqrt(variances[i % variances.size()]) * ((random.bits() & 1) != 0 ? 1 : -1));
    return noise;
}

} // namespace elsa::detail
