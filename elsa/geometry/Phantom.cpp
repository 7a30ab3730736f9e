#include "elsa/geometry/Phantom.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Random.h"
#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Ellipses.h"

#include <algorithm>
#include <random>

namespace elsa {

using namespace detail;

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

Phantom Phantom::ellipses(double width, std::uint64_t seed) {
    const double half = requireWithin("the width of the ellipses", width, 1e-6, 1e12) / 2;
    Random random(seed);
    const auto exponential = [&](double mean) { return -mean * std::log(1 - random.uniform()); };
    std::vector<Ellipsoid> parts;
    // Exponential waits until the time is up give a Poisson number of them.
    double time = 0;
    while ((time += exponential(1)) < 50) {
        const std::array at{random.uniform(-0.5, 0.5), random.uniform(-0.5, 0.5)};
        const auto radius = [&] { return half * std::clamp(exponential(0.2), 1e-3, 1 - std::hypot(at[0], at[1])); };
        const double strength = exponential(0.4);
        parts.push_back({strength * random.uniform(-0.5, 0.5),
                         {half * at[0], half * at[1], 0},
                         {radius(), radius(), 1e6 * width},
                         random.uniform(0, 2 * pi)});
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
                const Range rows = cellsAround(row, radius, height);
                const UnitBall ball(e);
                const Vector3 toRight = ball.of({voxelSize, 0, 0});
                for (Index i = 4 * rows.begin; i < 4 * rows.end; ++i) {
                    const Chord chord(ball.of({0, (row - (i - 1.5) / 4) * voxelSize, 0}), toRight);
                    // Which of this line's points lie inside.
                    const auto point = [&](double side) {
                        const double at = 4 * (column + chord.middle + side * chord.half) + 1.5;
                        return static_cast<Index>(std::clamp<double>(std::ceil(at), 0, 4 * width));
                    };
                    const Range inside{point(-1), point(1)};
                    float* line = &volume[(z * height + i / 4) * width];
                    for (Index x = inside.begin / 4; 4 * x < inside.end; ++x)
                        line[x] += e.value / 16 * (std::min(4 * x + 4, inside.end) - std::max(4 * x, inside.begin));
                }
            }
    });
    return volume;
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
