#include "elsa/restoration/detail/Rescan.h"

#include "elsa/core/detail/Cubic.h"
#include "elsa/core/detail/Gaussian.h"
#include "elsa/core/detail/Mirrored.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/projectors/detail/FourierProjector.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

/// By inversion where there are few, and else by the normal distribution, which is far quicker.
double drawCounts(double mean, Random& random) {
    if (mean > 30)
        return mean + std::sqrt(mean) * random.normal();
    double term = std::exp(-mean);
    double count = 0;
    double left = random.uniform() - term;
    while (left > 0 && count < 200) {
        term *= mean / ++count;
        left -= term;
    }
    return count;
}

} // namespace

Array turnedObject(const Array& object, double angle, double zoom, bool mirror, bool endless) {
    const Index size = object.shape(1), count = object.size();
    const double middle = (size - 1) / 2.0;
    const double cosine = std::cos(angle) / zoom;
    const double sine = std::sin(angle) / zoom;
    Array result(object.descriptor());
    parallelFor(size, [&](Range rows) {
        for (Index y = rows.begin; y < rows.end; ++y)
            for (Index x = 0; x < size; ++x) {
                const double right = mirror ? middle - x : x - middle;
                const double u = middle + right * cosine + (y - middle) * sine;
                const double v = middle - right * sine + (y - middle) * cosine;
                if (!endless && std::max(std::abs(u - middle), std::abs(v - middle)) > middle + 0.5)
                    continue;
                const auto across = cubicWeights(static_cast<float>(u - std::floor(u)));
                const auto down = cubicWeights(static_cast<float>(v - std::floor(v)));
                std::array<Index, 4> lines{}, columns{};
                for (Index i = 0; i < 4; ++i) {
                    lines[i] = mirrored(static_cast<Index>(std::floor(v)) - 1 + i, size) * size;
                    columns[i] = mirrored(static_cast<Index>(std::floor(u)) - 1 + i, size);
                }
                for (Index slice = 0; slice < count; slice += size * size) {
                    float sum = 0;
                    for (Index j = 0; j < 4; ++j)
                        for (Index i = 0; i < 4; ++i)
                            sum += down[j] * across[i] * object[slice + lines[j] + columns[i]];
                    result[slice + y * size + x] = sum;
                }
            }
    });
    return result;
}

void plantInclusions(Array& object, bool endless, Random random) {
    const double mean = std::accumulate(object.begin(), object.end(), 0.0) / static_cast<double>(object.size());
    const double typical =
        2 * std::sqrt(std::max(dot(object, object) / static_cast<double>(object.size()) - mean * mean, 0.0));
    const Index size = object.shape(1);
    for (Index count = (object.shape(0) + 2) * size * size / 2000; count > 0; --count) {
        const std::array at{random.uniform(-1.5, object.shape(0) + 0.5), random.uniform(0, size - 1),
                            random.uniform(0, size - 1)};
        const double radius = 1.2 * std::pow(3.5, random.uniform());
        const double contrast = typical * 0.6 / radius * random.uniform(-1, 1);
        const auto near = [&](int axis) {
            return Range{std::max<Index>(std::ceil(at[axis] - radius - 0.5), 0),
                         std::min<Index>(std::floor(at[axis] + radius + 0.5) + 1, object.shape(axis))};
        };
        for (Index z = near(0).begin; z < near(0).end; ++z)
            for (Index y = near(1).begin; y < near(1).end; ++y)
                for (Index x = near(2).begin; x < near(2).end; ++x) {
                    float& value = object(z, y, x);
                    const double matter = endless ? 1 : std::clamp(2 * value / (typical + 1e-30), 0.0, 1.0);
                    value += static_cast<float>(
                        contrast * matter *
                        std::clamp(radius + 0.5 - std::hypot(z - at[0], y - at[1], x - at[2]), 0.0, 1.0));
                }
    }
}

Array rescan(const Projector& projector, const Array& object, const Scanner& scanner, Random random) {
    // The projector interpolates between voxels that are means already, so it blurs more than a pixel's width does.
    Array lines = fasterPair(projector)->apply(object);
    lines += (lines - blurredAlong(lines, -1, 0.5)) * 0.6F;
    const Index pixels = lines.size() / lines.shape(0);
    const double around =
        scanner.truncated ? scanner.mean - std::accumulate(lines.begin(), lines.end(), 0.0) / lines.size() : 0;
    const double beam = scanner.photons / scanner.repeats * std::exp(-scanner.scale * around);
    std::vector<double> offsets(pixels);
    std::ranges::generate(offsets, [&] { return scanner.rings * random.normal(); });

    parallelFor(lines.shape(0), [&](Range views) {
        for (Index view = views.begin; view < views.end; ++view) {
            Random own = random.fork(view);
            Array frame = lines.slice(view);
            Array light(frame.shape());
            Array noise(frame.shape());
            for (Index i = 0; i < pixels; ++i) {
                const double mean = beam * std::exp(-std::clamp(scanner.scale * frame[i], -10.0, 30.0));
                light[i] = static_cast<float>(mean / beam);
                noise[i] = static_cast<float>((drawCounts(mean, own) - mean) / beam);
            }
            light = blurredImages(light, scanner.blur) + blurredImages(noise, scanner.noiseBlur);
            for (Index i = 0; i < pixels; ++i) {
                const double read =
                    scanner.readNoise > 0 ? scanner.readNoise / std::sqrt(scanner.repeats) * own.normal() : 0;
                // As the flat field does, it raises what lies below half a count.
                frame[i] = static_cast<float>(
                    offsets[i] - std::log(std::max(light[i] + read / beam, std::min(0.5 / beam, 0.5))) / scanner.scale);
            }
        }
    });
    if (scanner.isStarved()) {
        Scanner each = scanner;
        each.photons = beam;
        each.unbias(lines);
    }
    return lines;
}

} // namespace elsa::detail
