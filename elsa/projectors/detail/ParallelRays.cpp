#include "elsa/projectors/detail/ParallelRays.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Parallel.h"

namespace elsa::detail {

void projectPlainly(const ParallelRays& rays, const float* volume, float* projections) {
    parallelFor(std::ssize(rays.views) * rays.slices, [&](Range rows) {
        for (Index row = rows.begin; row < rows.end; ++row) {
            throwIfInterrupted();
            const float* slice = volume + row % rays.slices * rays.height * rays.width;
            for (Index column = 0; column < rays.columns; ++column)
                projections[row * rays.columns + column] =
                    raySum(rays.views[row / rays.slices], slice, rays.height, rays.width, column);
        }
    });
}

void backProjectPlainly(const ParallelRays& rays, const float* projections, float* volume) {
    parallelFor(rays.slices * rays.height, [&](Range rows) {
        for (Index row = rows.begin; row < rows.end; ++row) {
            throwIfInterrupted();
            for (Index x = 0; x < rays.width; ++x) {
                double sum = 0;
                for (Index view = 0; view < std::ssize(rays.views); ++view)
                    sum += voxelSum(rays.views[view],
                                    projections + (view * rays.slices + row / rays.height) * rays.columns, rays.columns,
                                    row % rays.height, x);
                volume[row * rays.width + x] = sum;
            }
        }
    });
}

} // namespace elsa::detail
