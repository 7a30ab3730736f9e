#include "elsa/restoration/detail/Rescan.h"

#include "elsa/core/detail/Cubic.h"
#include "elsa/core/detail/Gaussian.h"
#include "elsa/core/detail/Mirrored.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/projectors/detail/FourierProjector.h"

#include <algorithm>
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
    for (double left = random.uniform() - term; left > 0 && count < 200; left -= term)
        term *= mean / ++count;
    return count;
}

} // namespace

Array turnedObject(const Array& object, double angle, double zoom, bool mirror, bool endless) {
    const Index size = object.shape(1);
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
                for (Index j = 0; j < 4; ++j)
                    for (Index i = 0; i < 4; ++i) {
                        const Index from = mirrored(static_cast<Index>(std::floor(v)) - 1 + j, size) * size +
                                           mirrored(static_cast<Index>(std::floor(u)) - 1 + i, size);
                        for (Index z = 0; z < object.shape(0); ++z)
                            result[(z * size + y) * size + x] += down[j] * across[i] * object[z * size * size + from];
                    }
            }
    });
    return result;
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
