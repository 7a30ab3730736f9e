#include "elsa/io/detail/VolumeStore.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Text.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/io/detail/Hdf5.h"
#include "elsa/io/detail/Npy.h"
#include "elsa/io/detail/Tiff.h"
#include "elsa/ml/training/detail/Json.h"

namespace elsa::detail {

namespace fs = std::filesystem;

VolumeKind volumeKind(const fs::path& path) {
    const std::string ending = endingOf(path);
    if (ending == ".tif" || ending == ".tiff")
        return VolumeKind::Tiff;
    if (ending == ".h5" || ending == ".hdf5")
        return VolumeKind::Hdf5;
    if (ending == ".npy")
        return VolumeKind::Npy;
    if (std::error_code error; path.empty() || (path.has_filename() && !fs::is_directory(path, error)))
        fail<FileError>("{}: the name must end in .tif, .h5 or .npy, or in / for a folder of TIFF slices",
                        path.string());
    return VolumeKind::Folder;
}

VolumeStore::VolumeStore(fs::path location, std::string name, VolumeLayout layout, std::optional<std::uint64_t> offset)
    : location_(std::move(location)), name_(std::move(name)), layout_(std::move(layout)),
      type_(layout_.range ? SampleType{'u', 2} : SampleType{'f', 4}) {
    if (const auto range = layout_.range) {
        layout_.notes.set("offset", range->first);
        layout_.notes.set("scale", (range->second - range->first) / 65535);
    }
    if (layout_.kind != VolumeKind::Folder) {
        file_.emplace(location_, OpenFile::Mode::Write, name_);
        offset_ = offset ? *offset : layOut(*file_, layout_.shape);
    } else if (std::error_code error; !fs::create_directories(location_, error) && error) {
        fail<WriteError>("{}: writing failed: {}", name_, error.message());
    }
}

std::uint64_t VolumeStore::layOut(const OpenFile& file, const Shape& shape) const {
    ml::Config notes = layout_.notes;
    notes.set("shape", layout_.kind == VolumeKind::Folder ? Shape{shape[1], shape[2]} : shape);
    const std::string description =
        ml::detail::toJson(notes).dump(-1, ' ', true, ml::detail::Json::error_handler_t::replace);
    const auto spacing = layout_.spacing;
    std::uint64_t offset = 0;
    if (layout_.kind == VolumeKind::Npy) {
        const std::string header = npyHeader(shape, layout_.range ? "<u2" : "<f4");
        file.write(0, header);
        offset = header.size();
    } else if (layout_.kind == VolumeKind::Hdf5) {
        Hdf5Dataset dataset{"/exchange/data",
                            shape,
                            layout_.range ? Hdf5Dataset::Uint16 : Hdf5Dataset::Float,
                            {{"axes", "z:y:x"}, {"elsa", description}}};
        if (spacing)
            dataset.numbers["element_size_um"] = {spacing->first * 1000, spacing->second * 1000,
                                                  spacing->second * 1000};
        if (layout_.range)
            dataset.numbers.insert(
                {{"scale_factor", {notes.number("scale")}}, {"add_offset", {notes.number("offset")}}});
        offset = layOutHdf5(location_, name_, {dataset})[0];
    } else {
        offset = layOutTiff(file, shape, type_, description, spacing);
    }
    file.reserve(offset + elementCount(shape) * type_.bytes);
    return offset;
}

Index VolumeStore::write(Index first, const DataContainer<float>& slab) const {
    const Index size = layout_.shape[1] * layout_.shape[2];
    std::vector<std::uint16_t> integers(layout_.range ? size : 0);
    Index clipped = 0;
    for (Index z = 0; z < slab.shape(0); ++z) {
        std::string_view bytes = asBytes(&slab[z * size], size);
        if (layout_.range) {
            const auto [low, high] = *layout_.range;
            const double factor = 65535 / (high - low);
            for (Index i = 0; i < size; ++i) {
                const double value = slab[z * size + i];
                clipped += value < low || value > high ? 1 : 0;
                // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative
                integers[i] = static_cast<std::uint16_t>((std::clamp(value, low, high) - low) * factor + 0.5);
            }
            bytes = asBytes(integers.data(), size);
        }
        if (file_) {
            file_->write(offset_ + (first + z) * bytes.size(), bytes);
            continue;
        }
        const OpenFile slice(location_ / format("slice_{:05}.tif", layout_.firstSlice + first + z),
                             OpenFile::Mode::Write, name_);
        slice.write(layOut(slice, {1, layout_.shape[1], layout_.shape[2]}), bytes);
        slice.sync();
    }
    return clipped;
}

DataContainer<float> VolumeStore::read(Index slice) const {
    DataContainer<float> values({1, layout_.shape[1], layout_.shape[2]});
    const std::size_t bytes = values.size() * sizeof(float);
    file_->read(offset_ + slice * bytes, values.data(), bytes);
    return values;
}

void VolumeStore::sync() const {
    if (file_)
        file_->sync();
}

bool VolumeStore::holdsOnlySlices(const fs::path& folder) {
    std::error_code error;
    return std::ranges::all_of(fs::directory_iterator(folder, error),
                               [](const fs::directory_entry& entry) {
                                   return entry.is_regular_file() && isTiff(entry.path()) &&
                                          seriesOf(entry.path().filename()) == "slice_*";
                               }) &&
           !error;
}

} // namespace elsa::detail
