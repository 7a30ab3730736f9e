#pragma once

// The table of the formats of volumes. Each is a file of io/formats/.

#include "elsa/io/Volume.h"
#include "elsa/io/detail/Samples.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>

namespace elsa::detail {

struct VolumeLayout {
    /// (z, y, x), with the slices of all times.
    Shape shape;
    /// For integers: the values that 0 and the greatest stand for. Without it, they are floats.
    std::optional<std::pair<double, double>> range = {};
    /// In mm, along z and within a slice.
    std::optional<std::pair<double, double>> spacing = {};
    ml::Config notes = {};
    /// The number in the name of a folder's first file.
    Index firstSlice = 0;
    /// Of an integer.
    int bytes = 2;
    /// 0 unless it is a time series.
    Index times = 0;

    SampleType type() const { return range ? SampleType{'u', bytes} : SampleType{'f', 4}; }
    /// As NumPy spells it: "<f4".
    const char* typeCode() const { return !range ? "<f4" : bytes == 2 ? "<u2" : "|u1"; }
    double greatest() const { return bytes == 2 ? 65535 : 255; }
    /// What one step of an integer stands for.
    double scale() const { return (range->second - range->first) / greatest(); }
    /// The slices of one time.
    Index depth() const { return shape[0] / std::max<Index>(times, 1); }
    /// With the times as an axis of their own.
    Shape fullShape() const { return times > 0 ? Shape{times, depth(), shape[1], shape[2]} : shape; }
    /// The notes as JSON, with the scale of integers, and with the shape of what one file holds.
    std::string description(const Shape& ofFile) const;
};

/// The notes of such a description. Any other text has none.
ml::Config notesIn(const std::string& description);

/// Bytes that belong at an offset of a file.
using Leftovers = std::map<std::uint64_t, std::string>;

/// Takes the slices of a volume in any order, from any number of threads and processes.
class VolumeSink {
public:
    virtual ~VolumeSink() = default;

    /// One slice, in the layout's type.
    virtual void write(Index slice, std::string_view bytes) const = 0;
    /// The same beside other machines, which write the slices outside `own`. A network's file system may write a whole
    /// page back, so the bytes in pages that reach beyond `own` are left over, for one process to add at the end.
    virtual void writeApart(Index slice, std::string_view bytes, Range /*own*/, Leftovers& /*left*/) const {
        write(slice, bytes);
    }
    virtual void add(const Leftovers& /*left*/) const {}
    /// Returns once all that was written is on the disk.
    virtual void sync() const {}
    /// After that: it will not be read soon.
    virtual void dropFromCache() const {}
    /// What another sink needs to go on with the same volume, such as where a file's values start.
    virtual std::uint64_t offset() const { return 0; }
};

/// What a sink is opened with.
struct SinkSite {
    std::filesystem::path location;
    /// For messages.
    std::string name;
    VolumeLayout layout;
    /// That of an earlier sink, which has laid the volume out.
    std::optional<std::uint64_t> offset = {};
};

struct SinkKind {
    /// In lower case, the usual one first. Without any, it is for a name that ends in a slash or is a folder's.
    std::vector<std::string> endings;
    std::unique_ptr<VolumeSink> (*open)(const SinkSite&) = nullptr;
    /// For a kind that writes a folder: whether this one holds nothing but what it writes, so that it may be replaced.
    bool (*wroteFolder)(const std::filesystem::path&) = nullptr;
    /// Opens such a volume. `readVolume` applies what its notes say.
    Volume (*read)(const std::filesystem::path&) = nullptr;
    /// Refuses a layout that the format has no room for.
    void (*check)(const VolumeLayout&, const std::string& name) = nullptr;

    bool isFolder() const { return wroteFolder != nullptr; }
};

std::vector<SinkKind>& sinks();

/// By the ending of the name.
const SinkKind& sinkFor(const std::filesystem::path& path);

/// Whether the name is that of a volume with elsa's notes.
bool isOwnVolume(const std::filesystem::path& path);

/// One file in which the slices follow each other. `layOut` writes all else, and returns where they start.
std::unique_ptr<VolumeSink> contiguousSink(const SinkSite& site,
                                           const std::function<std::uint64_t(const OpenFile&)>& layOut);

} // namespace elsa::detail
