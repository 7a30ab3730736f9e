#pragma once

// Generated images for the examples.

#include <elsa/ml.h>

#include <cmath>
#include <random>

struct Shapes {
    /// (count, 1, 32, 32), without and with noise.
    elsa::DataContainer<float> clean, noisy;
    /// 0 for a disc, 1 for a square, 2 for a cross.
    elsa::DataContainer<float> labels;
};

inline Shapes drawShapes(elsa::Index count, unsigned seed) {
    std::mt19937 engine(seed);
    std::uniform_real_distribution<float> uniform;
    std::normal_distribution<float> noise(0, 0.25);
    Shapes shapes{elsa::DataContainer<float>({count, 1, 32, 32}), {}, elsa::DataContainer<float>({count})};
    for (elsa::Index sample = 0; sample < count; ++sample) {
        const auto kind = engine() % 3;
        const float radius = 5 + 4 * uniform(engine);
        const float column = 10 + 12 * uniform(engine);
        const float row = 10 + 12 * uniform(engine);
        shapes.labels[sample] = kind;
        for (int y = 0; y < 32; ++y)
            for (int x = 0; x < 32; ++x) {
                const float far = std::max(std::abs(x - column), std::abs(y - row)) / radius;
                const float near = std::min(std::abs(x - column), std::abs(y - row)) / radius;
                const bool inside = kind == 0 ? std::hypot(far, near) < 1 : far < 1 && (kind == 1 || near < 0.3);
                shapes.clean(sample, 0, y, x) = inside ? 1 : 0;
            }
    }
    shapes.noisy = shapes.clean;
    for (float& value : shapes.noisy)
        value += noise(engine);
    return shapes;
}
