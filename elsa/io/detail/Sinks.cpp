#include "elsa/io/detail/Sinks.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Row.h"
#include "elsa/core/detail/Text.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/io/detail/Tiff.h"
#include "elsa/ml/training/detail/Json.h"
#include "elsa/ml/training/detail/JsonText.h"

#include <algorithm>

namespace elsa::detail {
namespace {

class ContiguousSink : public VolumeSink {
public:
    ContiguousSink(const SinkSite& site, const std::function<std::uint64_t(const OpenFile&)>& layOut)
        : file_(site.location, OpenFile::Mode::Write, site.name), offset_(site.offset ? *site.offset : layOut(file_)) {
        if (!site.offset)
            file_.reserve(offset_ + elementCount(site.layout.shape) * site.layout.type().bytes);
    }

    void write(Index slice, std::string_view bytes) const override {
        file_.write(offset_ + slice * bytes.size(), bytes);
    }
    void writeApart(Index slice, std::string_view bytes, Range own, Leftovers& left) const override {
        // The largest page of any machine in use.
        constexpr std::uint64_t page = 1 << 16;
        const std::uint64_t start = offset_ + slice * bytes.size();
        const auto within = [&](std::uint64_t at) { return std::clamp(at, start, start + bytes.size()) - start; };
        const std::uint64_t first = within(roundUp(offset_ + own.begin * bytes.size(), page));
        const std::uint64_t end = std::max(within((offset_ + own.end * bytes.size()) / page * page), first);
        file_.write(start + first, bytes.substr(first, end - first));
        if (first > 0)
            left[start] = bytes.substr(0, first);
        if (end < bytes.size())
            left[start + end] = bytes.substr(end);
    }
    void add(const Leftovers& left) const override {
        for (const auto& [at, bytes] : left)
            file_.write(at, bytes);
    }
    void sync() const override { file_.sync(); }
    void dropFromCache() const override { file_.dropFromCache(); }
    std::uint64_t offset() const override { return offset_; }

private:
    OpenFile file_;
    std::uint64_t offset_;
};

} // namespace

std::vector<SinkKind>& sinks() {
    static std::vector<SinkKind> table{
        ELSA_ROW(SinkKind, tiffSink), ELSA_ROW(SinkKind, hdf5Sink), ELSA_ROW(SinkKind, npySink),
        ELSA_ROW(SinkKind, mrcSink),  ELSA_ROW(SinkKind, zarrSink), ELSA_ROW(SinkKind, sliceFolderSink),
    };
    return table;
}

const SinkKind& sinkFor(const std::filesystem::path& path) {
    std::string usual;
    for (const SinkKind& kind : sinks()) {
        if (std::ranges::count(kind.endings,
                               endingOf(kind.isFolder() && !path.has_filename() ? path.parent_path() : path)) > 0)
            return kind;
        usual += kind.endings.empty() ? "" : (usual.empty() ? "" : ", ") + kind.endings[0];
    }
    if (std::error_code error; path.empty() || (path.has_filename() && !std::filesystem::is_directory(path, error)))
        fail<FileError>("{}: the name must end in {}, or in / for a folder of TIFF slices", path.string(),
                        usual.replace(usual.rfind(','), 1, " or"));
    return *std::ranges::find_if(sinks(), [](const SinkKind& kind) { return kind.endings.empty(); });
}

std::string VolumeLayout::description(const Shape& ofFile) const {
    ml::Config all = notes;
    all.set("shape", ofFile);
    if (range) {
        all.set("offset", range->first);
        all.set("scale", scale());
    }
    all.set("dtype", std::string(!range ? "float32" : bytes == 2 ? "uint16" : "uint8"));
    if (times > 0)
        all.set("times", times);
    if (spacing)
        all.set("slice_spacing", spacing->first);
    return ml::detail::asciiJson(all);
}

ml::Config notesIn(const std::string& description) {
    try {
        ml::Config notes = ml::detail::configFrom(ml::detail::parseJson(description));
        return notes.contains("software") || notes.contains("dtype") ? notes : ml::Config();
    } catch (const std::exception&) {
        return {};
    }
}

bool isOwnVolume(const std::filesystem::path& path) {
    try {
        // Without opening every file of a folder.
        if (std::error_code error; std::filesystem::is_directory(path, error) && sinkFor(path).endings.empty())
            return !entriesOf(path).empty() && sinkFor(path).wroteFolder(path) &&
                   !notesIn(tiffNotes(entriesOf(path)[0]).description).values().empty();
        return !readVolume(path).notes.values().empty();
    } catch (const InputError&) {
        return false;
    }
}

std::unique_ptr<VolumeSink> contiguousSink(const SinkSite& site,
                                           const std::function<std::uint64_t(const OpenFile&)>& layOut) {
    return std::make_unique<ContiguousSink>(site, layOut);
}

} // namespace elsa::detail
