#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Ellipses.h"
#include "elsa/geometry/detail/Geometries.h"

#include <utility>

namespace elsa {
namespace {

using namespace detail;

/// The area of the unit disc between x = 0 and x = t.
double discArea(double t) {
    const double x = std::clamp(t, -1.0, 1.0);
    return x * std::sqrt(1 - x * x) + std::asin(x);
}

DataContainer<float> projectParallel(const std::vector<Ellipsoid>& parts, const ParallelBeam& beam, Index rows) {
    const double pixel = beam.pixelSize();
    DataContainer<float> lines({beam.views(), rows, beam.columns()});
    for (Index row = 0; row < rows; ++row) {
        throwIfInterrupted();
        const std::vector<Ellipsoid> ellipses = cut(parts, (row - (rows - 1) / 2.0) * pixel);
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

/// The rows and columns of a box around an ellipsoid's shadow.
std::pair<Range, Range> shadowOf(const Ellipsoid& e, const VectorBeam& beam, Index view) {
    const double across = std::max(e.radii[0], e.radii[1]);
    std::array<double, 8> rows{};
    std::array<double, 8> columns{};
    for (std::size_t corner = 0; corner < 8; ++corner) {
        const auto side = [&](std::size_t bit) { return (corner & bit) != 0 ? 1 : -1; };
        const Landing landing =
            landingOf(beam, view, step(e.center, 1, {side(1) * across, side(2) * across, side(4) * e.radii[2]}));
        if (landing.depth <= 0)
            return {{0, beam.rows()}, {0, beam.columns()}};
        rows[corner] = landing.row;
        columns[corner] = landing.column;
    }
    const auto around = [](const std::array<double, 8>& places, Index count) {
        const auto [low, high] = std::ranges::minmax(places);
        return cellsAround((low + high) / 2, (high - low) / 2, count);
    };
    return {around(rows, beam.rows()), around(columns, beam.columns())};
}

void addShadow(const Ellipsoid& e, const VectorBeam& beam, Index view, float* frame) {
    const auto [rows, columns] = shadowOf(e, beam, view);
    const RayBundle rays = bundleOf(beam, view);
    const UnitBall ball(e);
    for (Index row = rows.begin; row < rows.end; ++row)
        for (Index quarter = 4 * columns.begin; quarter < 4 * columns.end; ++quarter) {
            const auto at = [&](const std::array<Vector3, 3>& terms) {
                return step(step(terms[0], (quarter - 1.5) / 4, terms[1]), row, terms[2]);
            };
            const Vector3 direction = at(rays.direction);
            const Chord chord(ball.of(step(at(rays.point), -1, e.center)), ball.of(direction));
            frame[row * beam.columns() + quarter / 4] += e.value * chord.half * lengthOf(direction) / 2;
        }
}

} // namespace

DataContainer<float> Phantom::project(const Geometry& geometry, std::optional<Index> rows) const {
    const std::optional<Index> own = rowsOf(geometry);
    const Index count = rows.value_or(own.value_or(1));
    if (own && count != own)
        fail<ShapeError>("Phantom: {} rows are asked for, and the geometry has {}", count, *own);
    if (const auto* beam = std::get_if<ParallelBeam>(&geometry))
        return projectParallel(parts_, *beam, count);

    const VectorBeam beam = vectorsOf(geometry);
    DataContainer<float> lines({beam.views(), count, beam.columns()});
    for (Index fan = 0; fan < (own ? 1 : count); ++fan) {
        // Each fan lies at z = 0, so its cut is moved there.
        const auto parts = own ? parts_ : cut(parts_, (fan - (count - 1) / 2.0) * pixelAtOrigin(geometry).height);
        parallelFor(beam.views(), [&](Range views) {
            for (Index view = views.begin; view < views.end; ++view) {
                throwIfInterrupted();
                for (Ellipsoid part : parts) {
                    part.center[2] = own ? part.center[2] : 0;
                    addShadow(part, beam, view, &lines[(view * count + fan) * beam.columns()]);
                }
            }
        });
    }
    return lines;
}

} // namespace elsa
