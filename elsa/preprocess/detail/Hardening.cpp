#include "elsa/preprocess/detail/Hardening.h"

#include "elsa/core/detail/Gaussian.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/Statistics.h"
#include "elsa/projectors/Fbp.h"

#include <Eigen/Cholesky>

namespace elsa::detail {

using Array = DataContainer<float>;

void applyPolynomial(const Polynomial& polynomial, Array& values, const Place& place) {
    ApplyQuartic kernel{values.data(), {}};
    std::ranges::copy(polynomial, kernel.terms);
    place.each(kernel, values.size());
}

MassBalance::MassBalance(const Sinograms& parallel) {
    const Array lines = blurredAlong(parallel.lines, -1, 0.7);
    const std::vector<Index> order = orderOf(parallel.angles, pi);
    const Index views = lines.shape(0), sectors = std::min<Index>(views, 24);
    for (Index row = 0; row < lines.shape(1); ++row) {
        std::array sums{std::vector<double>(sectors), std::vector<double>(sectors), std::vector<double>(sectors)};
        for (Index sector = 0; sector < sectors; ++sector) {
            const Range own{sector * views / sectors, (sector + 1) * views / sectors};
            for (Index i = own.begin; i < own.end; ++i)
                for (const double p : lines.slice(order[i]).slice(row)) {
                    highest_ = std::max(highest_, p);
                    for (double power = 1; std::vector<double>& sum : sums)
                        sum[sector] += (power *= p) / static_cast<double>(own.size());
                }
        }
        mass_ += sectors * std::pow(meanOf(sums[0]), 2);
        for (std::vector<double>& sum : sums)
            std::ranges::transform(sum, sum.begin(), [mean = meanOf(sum)](double value) { return value - mean; });
        for (int i = 0; i < 3; ++i)
            for (int j = 0; j < 3; ++j)
                products_[i][j] += std::inner_product(sums[i].begin(), sums[i].end(), sums[j].begin(), 0.0);
    }
    // Adjacent rows show nearly the same.
    freedom_ = static_cast<double>(sectors - 2) * std::sqrt(lines.shape(1));
}

double MassBalance::imbalance(double square, double cube) const {
    const std::array terms{1.0, square, cube};
    double sum = 0;
    for (int i = 0; i < 3; ++i)
        for (int j = 0; j < 3; ++j)
            sum += terms[i] * terms[j] * products_[i][j];
    return sum;
}

std::optional<Polynomial> MassBalance::proof(double share) const {
    // Noise and a beam that flickers raise both sums together, so they never give a positive coefficient.
    const double square = -products_[0][1] / (products_[1][1] + 1e-300);
    const double left = imbalance(square, 0) / (products_[0][0] + 1e-300);
    debug("beam hardening of {:.3g} would leave {:.2g} of the masses' differences, which are {:.2g}", square, left,
          std::sqrt(products_[0][0] / (mass_ + 1e-300)));
    const bool proven =
        square * highest_ > 0.03 && square * highest_ < 3 && left < share && (1 - left) * freedom_ > 40 * left;
    return proven ? std::optional(Polynomial{0, 1, square, 0}) : std::nullopt;
}

bool MassBalance::allows(const Polynomial& cubic) const {
    const double least = imbalance(-products_[0][1] / (products_[1][1] + 1e-300), 0);
    return imbalance(cubic[2], cubic[3]) < 1.5 * least + 0.03 * products_[0][0];
}

Classes::Classes(std::vector<float> values) {
    std::ranges::sort(values);
    const auto count = static_cast<double>(values.size());
    const double all = std::accumulate(values.begin(), values.end(), 0.0);
    const double variance =
        std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count - std::pow(all / count, 2);
    double below = 0;
    for (std::size_t i = 1; i < values.size(); ++i) {
        below += values[i - 1];
        const double part = static_cast<double>(i) / count, above = (all - below) / (count - static_cast<double>(i));
        if (const double between = part * (1 - part) * std::pow(above - below / static_cast<double>(i), 2) / variance;
            between > separation)
            std::tie(upper, share, separation) = std::tuple{above, 1 - part, between};
    }
}

Array softMask(Array image, double level) {
    for (float& value : image)
        value = static_cast<float>(std::clamp(2 * value / level - 0.5, 0.0, 1.0));
    return image;
}

std::optional<Polynomial> flatteningCubic(const CoarseSlices& slices) {
    Polynomial cubic{0, 1, 0, 0};
    for (int round = 0; round < 4; ++round) {
        Array corrected = slices.lines;
        applyPolynomial(cubic, corrected);
        const Array image = blurredImages(fbp(slices.projector, corrected), 0.6);
        const Classes classes({image.begin(), image.end()});
        if (classes.separation < 0.7 || classes.upper <= 0)
            return {};

        // The paths have no noise, so the mean line integral of each length is that of the curve.
        const Array paths = slices.projector(softMask(image, classes.upper));
        const double longest = std::ranges::max(paths), highest = std::ranges::max(slices.lines);
        std::array<Eigen::Vector3d, 48> bins;
        bins.fill(Eigen::Vector3d::Zero());
        for (Index i = 0; i < paths.size(); ++i)
            bins[static_cast<std::size_t>(47.99 * paths[i] / longest)] +=
                Eigen::Vector3d(1, paths[i] / longest, slices.lines[i] / highest);
        Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
        Eigen::Vector3d right = Eigen::Vector3d::Zero();
        // Rays that graze the object depend on its edge too much.
        for (const Eigen::Vector3d& sums : std::span(bins).subspan(7)) {
            const double p = sums[2] / std::max(sums[0], 1.0);
            const Eigen::Vector3d powers(p, p * p, p * p * p);
            normal += sums[0] * powers * powers.transpose();
            right += sums[1] * powers;
        }
        // The cube is taken only as far as it is needed.
        normal(2, 2) *= 1 + 1e-3;
        const Eigen::Vector3d fit = normal.ldlt().solve(right);
        if (!(fit[0] > 0))
            return {};
        cubic = {0, 1, fit[1] / fit[0] / highest, fit[2] / fit[0] / (highest * highest)};
    }
    return cubic;
}

std::optional<Polynomial> cylinderQuadratic(const Array& parallel) {
    const Index columns = parallel.shape(2);
    const float highest = std::ranges::max(parallel);
    // Each ray's line integral and its chord, as shares of the greatest.
    std::vector<std::pair<double, double>> rays;
    std::vector<double> widths;
    for (const float* line = parallel.begin(); line != parallel.end(); line += columns) {
        const auto inside = [&](float p) { return p > 0.08F * highest; };
        const auto first = static_cast<double>(std::find_if(line, line + columns, inside) - line) - 0.5;
        const auto last =
            static_cast<double>(
                std::find_if(std::reverse_iterator(line + columns), std::reverse_iterator(line), inside).base() -
                line) -
            0.5;
        widths.push_back(last - first);
        for (Index x = 0; x < columns; ++x)
            if (const double chord = std::sqrt(1 - std::pow((2.0 * x - first - last) / (last - first), 2));
                chord > 0.25)
                rays.emplace_back(line[x] / highest, chord);
    }
    if (meanOf(widths) < 16 || std::sqrt(varianceOf(widths)) > 0.02 * meanOf(widths))
        return {};

    // From the rim inwards, without the rays that fall short of the curve, since those cross holes.
    Eigen::Vector2d fit = Eigen::Vector2d::Zero();
    for (int round = 0; round < 12; ++round) {
        Eigen::Matrix2d normal = Eigen::Matrix2d::Zero();
        Eigen::Vector2d right = Eigen::Vector2d::Zero();
        for (const auto& [p, chord] : rays)
            if (const Eigen::Vector2d powers(p, p * p);
                chord < 0.5 + 0.05 * round && (round == 0 || fit.dot(powers) > chord - 0.015)) {
                normal += powers * powers.transpose();
                right += chord * powers;
            }
        fit = normal.ldlt().solve(right);
    }
    return fit[0] > 0 ? std::optional(Polynomial{0, 1, fit[1] / fit[0] / highest, 0}) : std::nullopt;
}

} // namespace elsa::detail
