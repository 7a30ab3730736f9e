#include "elsa/restoration/detail/Simulator.h"

#include "elsa/core/detail/Gaussian.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/restoration/detail/Rescan.h"

#include <algorithm>

namespace elsa::detail {

using Array = DataContainer<float>;

Array Simulator::lines(const Array& object, Random random) const {
    Array measured = rescan(projector(object.shape(0)), object, scanner, random);
    for (Index i = 0; i < measured.size() && !weights.empty(); i += std::ssize(weights))
        std::ranges::transform(weights, std::span(&measured[i], weights.size()), &measured[i], std::multiplies());
    return measured;
}

Array Simulator::likeness(const Array& object, Index count) const {
    // Steps of irrational shares spread any number of them evenly.
    const double zoom = std::lerp(0.65, 1.0, std::fmod(0.3 + 0.7549 * count, 1));
    Array other = turnedObject(object, pi * (0.5 + 0.382 * count), zoom, count % 2 != 0, scanner.truncated);
    plantInclusions(other, scanner.truncated, Random(count));
    bound(other);
    return other;
}

Example Simulator::example(Array object, const Drafter& drafter, Random random) const {
    Draft draft = drafter(projector(object.shape(0)), lines(object, random));
    adoptSmoothPart(object, draft.estimate + draft.rest);
    return {std::move(draft), std::move(object)};
}

void Simulator::adoptSmoothPart(Array& object, const Array& shown) const {
    if (scanner.truncated)
        object += blurredImages(shown - object, std::min(size / 8.0, 16.0));
}

Array Simulator::result(ml::Model<float>& network, const Draft& draft, const DraftScale& scale, Range slices,
                        const std::function<void(Index)>& tick) const {
    Array volume = restored(network, draft, scale, slices, tick);
    for (Index z = slices.begin; z < slices.end && scanner.truncated; ++z) {
        Array slice = volume.slice(z - slices.begin);
        adoptSmoothPart(slice, draft.estimate.slice(z) + draft.rest.slice(z));
    }
    bound(volume);
    return volume;
}

void Simulator::bound(Array& volume) const {
    if (!scanner.allowsNegatives())
        std::ranges::replace_if(volume, [](float value) { return value < 0; }, 0);
}

} // namespace elsa::detail
