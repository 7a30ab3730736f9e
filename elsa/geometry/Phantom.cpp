#include "elsa/geometry/Phantom.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Random.h"
#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"

#include <algorithm>
#include <random>
#include <utility>

namespace elsa {
namespace {

using namespace detail;

/// The ellipses in which the plane at height `z` cuts the ellipsoids.
std::vector<Ellipsoid> cut(const std::vector<Ellipsoid>& parts, double z) {
    std::vector<Ellipsoid> ellipses;
    for (Ellipsoid part : parts)
        if (const double rest = 1 - std::pow((z - part.center[2]) / part.radii[2], 2); rest > 0) {
            part.radii[0] *= std::sqrt(rest);
            part.radii[1] *= std::sqrt(rest);
            ellipses.push_back(part);
        }
    return ellipses;
}

/// The cells of width 1, out of `count`, that reach into [centre - radius, centre + radius].
Range cellsAround(double centre, double radius, Index count) {
    const auto cell = [&](double at) { return static_cast<Index>(std::clamp<double>(std::floor(at), 0, count)); };
    return {cell(centre - radius + 0.5), cell(centre + radius + 1.5)};
}

/// The area of the unit disc between x = 0 and x = t.
double discArea(double t) {
    const double x = std::clamp(t, -1.0, 1.0);
    return x * std::sqrt(1 - x * x) + std::asin(x);
}

} // namespace

Phantom::Phantom(std::vector<Ellipsoid> parts) : parts_(std::move(parts)) {
    for (const Ellipsoid& part : parts_) {
        for (const double radius : part.radii)
            requireWithin("an ellipsoid's radius", radius, 1e-12, 1e30);
        for (const double value : {part.value, part.center[0], part.center[1], part.center[2], part.angle})
            requireWithin("an ellipsoid's value, centre and angle", value, -1e30, 1e30);
    }
}

Phantom Phantom::sheppLogan(double width) {
    std::vector<Ellipsoid> parts{{1, {0, 0, 0}, {0.69, 0.92, 0.81}},
                                 {-0.8, {0, -0.0184, 0}, {0.6624, 0.874, 0.78}},
                                 {-0.2, {0.22, 0, 0}, {0.11, 0.31, 0.22}, -pi / 10},
                                 {-0.2, {-0.22, 0, 0}, {0.16, 0.41, 0.28}, pi / 10},
                                 {0.1, {0, 0.35, 0}, {0.21, 0.25, 0.41}},
                                 {0.1, {0, 0.1, 0}, {0.046, 0.046, 0.05}},
                                 {0.1, {0, -0.1, 0}, {0.046, 0.046, 0.05}},
                                 {0.1, {-0.08, -0.605, 0}, {0.046, 0.023, 0.05}},
                                 {0.1, {0, -0.606, 0}, {0.023, 0.023, 0.02}},
                                 {0.1, {0.06, -0.605, 0}, {0.023, 0.046, 0.02}}};
    for (Ellipsoid& part : parts)
        for (std::size_t axis = 0; axis < 3; ++axis) {
            part.center[axis] *= width / 2;
            part.radii[axis] *= width / 2;
        }
    return Phantom(std::move(parts));
}

Phantom Phantom::foam(double width, double height, std::uint64_t seed) {
    const double outer = 0.45 * requireWithin("the foam's width", width, 1e-9, 1e12);
    const double largest = width / 12;
    const double smallest = width / 80;
    const double reach = requireWithin("the foam's height", height, 0, 100 * width) / 2 + largest;
    std::vector<Ellipsoid> parts{{1, {}, {outer, outer, 1e6 * width}}};

    // Each hole starts at a random point and grows until it nearly touches the wall or another hole.
    Random random(seed);
    for (auto tries = static_cast<Index>(80000 * reach / width); tries > 0; --tries) {
        const std::array at{random.uniform(-outer, outer), random.uniform(-outer, outer),
                            random.uniform(-reach, reach)};
        double radius = std::min(largest * random.uniform(0.3, 1), outer - std::hypot(at[0], at[1]) - smallest);
        for (std::size_t i = 1; i < parts.size() && radius >= smallest; ++i)
            if (const auto& other = parts[i].center; std::abs(at[2] - other[2]) < 3 * largest)
                radius = std::min(radius, std::hypot(at[0] - other[0], at[1] - other[1], at[2] - other[2]) -
                                              parts[i].radii[0] - smallest / 2);
        if (radius >= smallest)
            parts.push_back({-1, at, {radius, radius, radius}});
    }
    return Phantom(std::move(parts));
}

DataContainer<float> Phantom::sample(const Shape& shape, double voxelSize) const {
    if (shape.size() != 2 && shape.size() != 3)
        fail<ShapeError>("a phantom is sampled on (z, y, x) or (y, x), got {}", toString(shape));
    DataContainer<float> volume({shape, std::vector(shape.size(), voxelSize)});
    const Index slices = shape.size() == 3 ? shape[0] : 1;
    const Index height = shape[shape.size() - 2];
    const Index width = shape.back();
    parallelFor(slices, [&](Range mine) {
        for (Index z = mine.begin; z < mine.end; ++z)
            for (const Ellipsoid& e : cut(parts_, (z - (slices - 1) / 2.0) * voxelSize)) {
                throwIfInterrupted();
                const double column = (width - 1) / 2.0 + e.center[0] / voxelSize;
                const double row = (height - 1) / 2.0 - e.center[1] / voxelSize;
                const double radius = std::max(e.radii[0], e.radii[1]) / voxelSize;
                const double cosine = std::cos(e.angle) * voxelSize;
                const double sine = std::sin(e.angle) * voxelSize;
                const Range rows = cellsAround(row, radius, height);
                const Range columns = cellsAround(column, radius, width);
                for (Index i = 4 * rows.begin; i < 4 * rows.end; ++i)
                    for (Index j = 4 * columns.begin; j < 4 * columns.end; ++j) {
                        const double x = (j - 1.5) / 4 - column;
                        const double y = row - (i - 1.5) / 4;
                        const double u = (x * cosine + y * sine) / e.radii[0];
                        const double v = (y * cosine - x * sine) / e.radii[1];
                        volume[(z * height + i / 4) * width + j / 4] += u * u + v * v < 1 ? e.value / 16 : 0;
                    }
            }
    });
    return volume;
}

DataContainer<float> Phantom::project(const Geometry& geometry, Index rows) const {
    const auto& beam = std::get<ParallelBeam>(geometry);
    const double pixel = beam.pixelSize();
    DataContainer<float> lines({beam.views(), rows, beam.columns()});
    for (Index row = 0; row < rows; ++row) {
        throwIfInterrupted();
        const std::vector<Ellipsoid> ellipses = cut(parts_, (row - (rows - 1) / 2.0) * pixel);
        parallelFor(beam.views(), [&](Range views) {
            for (Index view = views.begin; view < views.end; ++view)
                for (const double angle = beam.angles()[view]; const Ellipsoid& e : ellipses) {
                    // Its shadow, in columns.
                    const double middle =
                        beam.center() + (e.center[0] * std::cos(angle) + e.center[1] * std::sin(angle)) / pixel;
                    const double radius =
                        std::hypot(e.radii[0] * std::cos(angle - e.angle), e.radii[1] * std::sin(angle - e.angle)) /
                        pixel;
                    const Range columns = cellsAround(middle, radius, beam.columns());
                    double before = discArea((columns.begin - 0.5 - middle) / radius);
                    for (Index column = columns.begin; column < columns.end; ++column) {
                        const double area = discArea((column + 0.5 - middle) / radius);
                        lines[(view * rows + row) * beam.columns() + column] +=
                            e.value * e.radii[0] * e.radii[1] / pixel * (area - std::exchange(before, area));
                    }
                }
        });
    }
    return lines;
}

DataContainer<float> poissonCounts(const DataContainer<float>& lineIntegrals, double photons, std::uint64_t seed) {
    requireWithin("the number of photons", photons, 1e-3, 1e9);
    DataContainer<float> counts(lineIntegrals.descriptor());
    std::mt19937_64 engine(Random(seed).bits());
    for (Index i = 0; i < counts.size(); ++i) {
        if (i % (1 << 20) == 0)
            throwIfInterrupted();
        const double mean = photons * std::exp(-requireWithin("a line integral", lineIntegrals[i], -10, INFINITY));
        counts[i] = mean > 0 ? std::poisson_distribution<Index>(mean)(engine) : 0;
    }
    return counts;
}

} // namespace elsa
