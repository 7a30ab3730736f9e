#include "elsa/io/Picture.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Text.h"
#include "elsa/io/detail/Png.h"

#include <algorithm>

namespace elsa {
using namespace detail;

void writePicture(const std::filesystem::path& path, const std::vector<DataContainer<float>>& slices, bool overwrite) {
    const auto fits = [&](const DataContainer<float>& slice) {
        return slice.rank() == 2 && !slice.empty() && slice.shape() == slices[0].shape() && allFinite(slice);
    };
    if (slices.empty() || !std::ranges::all_of(slices, fits))
        fail<ShapeError>("{}: a picture needs finite slices (y, x) of one shape", path.string());
    AtomicFile file(path, overwrite);

    constexpr Index gap = 8;
    const Index zoom = std::max<Index>(512 / std::ranges::max(slices[0].shape()), 1);
    const Index panel = zoom * slices[0].shape(1);
    const Index height = zoom * slices[0].shape(0);
    const Index width = std::ssize(slices) * (panel + gap) - gap;
    const GreyScale scale(slices.back());
    std::vector<std::uint8_t> pixels(height * width, 255);
    for (Index left = 0; const auto& slice : slices) {
        for (Index y = 0; y < height; ++y)
            for (Index x = 0; x < panel; ++x)
                pixels[y * width + left + x] = scale(slice[y / zoom * (panel / zoom) + x / zoom]);
        left += panel + gap;
    }

    file.append(encodePng(pixels, width));
    file.commit();
}

} // namespace elsa
