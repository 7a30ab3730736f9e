#pragma once

#include "elsa/io/VolumeFile.h"
#include "elsa/io/detail/Samples.h"

namespace elsa::detail {

enum class VolumeKind { Tiff, Hdf5, Npy, Folder };

/// By the ending of the name. A folder's ends in a slash, or exists.
VolumeKind volumeKind(const std::filesystem::path& path);

struct VolumeLayout {
    VolumeKind kind = VolumeKind::Npy;
    /// (z, y, x)
    Shape shape;
    /// For 16-bit integers: the values that 0 and 65535 stand for. Without it, they are floats.
    std::optional<std::pair<double, double>> range = {};
    /// In mm, along z and within a slice.
    std::optional<std::pair<double, double>> spacing = {};
    ml::Config notes = {};
    /// The number in the name of a folder's first file.
    Index firstSlice = 0;
};

/// A volume on disk whose slices can be written in any order, by any number of threads and processes.
class VolumeStore {
public:
    /// Lays the volume out at `location`, unless the `offset()` of an earlier store says that this is done. Messages
    /// call it `name`.
    VolumeStore(std::filesystem::path location, std::string name, VolumeLayout layout,
                std::optional<std::uint64_t> offset = {});

    /// Where a file's values start.
    std::uint64_t offset() const { return offset_; }

    /// The slices from `first` on. Returns how many values lay outside the range.
    Index write(Index first, const DataContainer<float>& slab) const;
    /// One slice from a file of floats.
    DataContainer<float> read(Index slice) const;
    void sync() const;

    /// Whether a folder holds nothing but slices of a store.
    static bool holdsOnlySlices(const std::filesystem::path& folder);

private:
    std::uint64_t layOut(const OpenFile& file, const Shape& shape) const;

    std::filesystem::path location_;
    std::string name_;
    VolumeLayout layout_;
    SampleType type_;
    std::optional<OpenFile> file_;
    std::uint64_t offset_ = 0;
};

} // namespace elsa::detail
