#include "elsa/core/EigenMaps.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/CenterEvidence.h"

#include <Eigen/LU>

namespace elsa::detail {

std::optional<CenterEstimate> centerFromMass(const DataContainer<float>& lines, const std::vector<double>& angles) {
    const Index views = lines.shape(0);
    const Index columns = lines.shape(2);
    if (views < 5 || columns < 8)
        return {};
    // The sum of the rows is the sinogram of the sum of their slices.
    Eigen::MatrixXd sinogram(views, columns);
    for (Index view = 0; view < views; ++view)
        sinogram.row(view) = asMatrix(lines.slice(view)).colwise().sum().cast<double>();

    // The detector's edges should see air alone. Its level is rarely 0, and would pull the centre to the middle.
    const Index edge = std::max<Index>(columns / 50, 2);
    const Eigen::VectorXd left = sinogram.leftCols(edge).rowwise().mean();
    const Eigen::VectorXd right = sinogram.rightCols(edge).rowwise().mean();
    const double air = (left.mean() + right.mean()) / 2;
    sinogram.array() -= air;
    const double mass = sinogram.sum() / views;
    if (mass <= 0)
        return {};

    const double middle = (columns - 1) / 2.0;
    const Eigen::VectorXd positions = sinogram * Eigen::VectorXd::LinSpaced(columns, -middle, middle) / mass;
    Eigen::MatrixX3d circle(views, 3);
    for (Index view = 0; view < views; ++view)
        circle.row(view) << 1, std::cos(angles[view]), std::sin(angles[view]);
    const Eigen::Matrix3d inverse = circle.transpose().lazyProduct(circle).inverse();
    const Eigen::Vector3d fit = inverse * (circle.transpose() * positions);
    // Faults such as beam hardening change slowly from view to view, so they do not average out as noise does.
    const Eigen::VectorXd rest = (positions - circle * fit)(orderOf(angles, 2 * pi));
    const double steps = (rest.tail(views - 1) - rest.head(views - 1)).squaredNorm() / 2;
    const double slow = std::max(rest.squaredNorm() - steps * (1 + 3 / std::sqrt(views)), 0.0);
    const double noise = (rest.squaredNorm() / (views - 3) + slow / 4) * inverse(0, 0);

    // What the edges show beyond noise is a sloping background, or an object that leaves the detector. Either moves the
    // centre by about this much. And the air level may be a part of the object.
    const Eigen::VectorXd slope = (right - left) * (columns * columns / 12.0 / mass);
    const Eigen::Vector3d bias = inverse * (circle.transpose() * slope);
    const double scatter = (slope - circle * bias).squaredNorm() / (views - 3) * inverse(0, 0);
    const double systematic = std::max(bias[0] * bias[0] - scatter, 0.0);
    const double ofAir = std::abs(air) * columns / mass;
    const double variance =
        noise + systematic + std::pow(ofAir * fit[0], 2) + (ofAir > 0.25 ? ofAir * columns / 50 : 0);
    if (!std::isfinite(variance) || variance < 0 || std::abs(fit[0]) > columns / 3.0)
        return {};
    return CenterEstimate{middle + fit[0], std::sqrt(variance)};
}

} // namespace elsa::detail
