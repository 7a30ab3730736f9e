#include "elsa/io/Picture.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Text.h"

#include <png.h>

#include <algorithm>

namespace elsa {
namespace {

using namespace detail;

/// All but the darkest and the brightest 0.5%, with some room to each side.
std::pair<double, double> greyScale(DataContainer<float> slice) {
    std::ranges::sort(slice);
    const double low = slice[slice.size() / 200];
    const double high = slice[slice.size() - 1 - slice.size() / 200];
    const double room = high > low ? 0.1 * (high - low) : 1;
    return {low - room, high + room};
}

} // namespace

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
    const auto [black, white] = greyScale(slices.back());
    std::vector<png_byte> pixels(height * width, 255);
    for (Index left = 0; const auto& slice : slices) {
        for (Index y = 0; y < height; ++y)
            for (Index x = 0; x < panel; ++x) {
                const double grey = (slice[y / zoom * (panel / zoom) + x / zoom] - black) / (white - black);
                pixels[y * width + left + x] = static_cast<png_byte>(std::clamp(256 * grey, 0.0, 255.0));
            }
        left += panel + gap;
    }

    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(width),
                    .height = static_cast<png_uint_32>(height),
                    .format = PNG_FORMAT_GRAY};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string bytes(size, '\0');
    if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
        file.failWriting(image.message);
    file.append({bytes.data(), size});
    file.commit();
}

} // namespace elsa
