#include "elsa/pipeline/detail/Destination.h"

#include "elsa/core/Progress.h"
#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/io/detail/FileNames.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace elsa::detail {
namespace {

namespace fs = std::filesystem;
using Array = DataContainer<float>;

constexpr const char* slabRecords = "work-slices-";

/// A slab's part of the sections, as the bytes of floats.
void recordCuts(const Array& slab, Index middle, const std::string& key, ml::Config& record) {
    const Index size = slab.shape(1);
    std::array<std::vector<float>, 3> cuts;
    if (middle >= 0 && middle < slab.shape(0))
        cuts[0].assign(slab.slice(middle).begin(), slab.slice(middle).end());
    for (Index z = 0; z < slab.shape(0); ++z)
        for (Index i = 0; i < size; ++i) {
            cuts[1].push_back(slab[(z * size + size / 2) * size + i]);
            cuts[2].push_back(slab[(z * size + i) * size + size / 2]);
        }
    for (std::size_t i = 0; i < cuts.size(); ++i)
        record.set(key + std::to_string(i), std::string(asBytes(cuts[i].data(), cuts[i].size())));
}

void placeCuts(const ml::Config& record, const std::string& key, const Shape& shape, Sections& sections) {
    for (std::size_t i = 0; i < sections.size() && record.contains(key + "0"); ++i) {
        if (sections[i].empty())
            sections[i] = Array({shape[i == 0 ? 1 : 0], shape[2]});
        const std::string bytes = record.text(key + std::to_string(i));
        std::memcpy(&sections[i][i == 0 ? 0 : record.integer("first") * shape[2]], bytes.data(), bytes.size());
    }
}

} // namespace

Destination::Destination(const Request& request, std::vector<fs::path> inputs)
    : output_(request.output), name_(output_.path.string()), inputs_(std::move(inputs)),
      replacesExtras_(request.overwrite || output_.overwrite) {
    if (!toFile()) {
        if (wantsPictures() || output_.resume || output_.type != OutputType::Float32 || output_.range)
            fail("preview, report, resume, dtype and range need an output too; write_picture shows a volume in memory");
    } else {
        if (output_.range && output_.type != OutputType::Uint16)
            fail("--range is the scale of 16-bit values, so it needs --dtype uint16");
        if (const auto range = output_.range;
            range && (range->first >= range->second || !std::isfinite(range->second - range->first)))
            fail("--range {}:{} must rise from one finite value to another", range->first, range->second);
        layout_.kind = volumeKind(output_.path);
        std::error_code error;
        target_ = fs::weakly_canonical(fs::absolute(output_.path, error), error);
        target_ = target_.has_filename() ? target_ : target_.parent_path();
        layout_.kind == VolumeKind::Folder ? requireFolderFree() : requireFree(output_.path, "--output", nullptr);
        // The job that is resumed may have written these already.
        replacesExtras_ |= output_.resume && fs::exists(Journal::folderFor(target_), error);
    }
    requireFree(output_.preview, "--preview", ".png");
    requireFree(output_.report, "--report", ".htm");
    requireFree(request.saveModel, "--save-model", "");
    requireFree(output_.saveConfig, "--save-config", "");
    if (!request.model.empty())
        for (const fs::path& path : taken_)
            if (sameFile(request.model, path) && !sameFile(path, request.saveModel))
                fail<FileError>("{}: is the model itself; choose another name", request.model.string());
}

void Destination::requireFree(const fs::path& path, const char* flag, const char* ending) {
    if (path.empty())
        return;
    if (ending != nullptr && !endingOf(path).starts_with(ending))
        fail<FileError>("{}: the name of {} must end in {}{}", path.string(), flag, ending,
                        ending[1] == 'h' ? "l" : "");
    std::error_code error;
    if (fs::exists(path, error) &&
        std::ranges::any_of(inputs_, [&](const fs::path& input) { return fs::equivalent(path, input, error); }))
        fail<FileError>("{}: is the scan itself, or another input; choose another name", path.string());
    if (std::ranges::any_of(taken_, [&](const fs::path& other) { return sameFile(path, other); }))
        fail<FileError>("{}: is named for two outputs; choose another name", path.string());
    if (layout_.kind == VolumeKind::Folder && sameFile(fs::absolute(path, error).parent_path(), target_))
        fail<FileError>("{}: lies in the folder of slices, which appears only at the end; put it beside that",
                        path.string());
    const AtomicFile probe(path, ending != nullptr ? replacesExtras_ : output_.overwrite);
    taken_.push_back(path);
}

void Destination::requireFolderFree() const {
    std::error_code error;
    if (!fs::is_directory(target_.parent_path(), error))
        fail<FileError>("{}: cannot be written: the folder {} does not exist", name_, target_.parent_path().string());
    if (!fs::exists(target_, error) || (fs::is_directory(target_, error) && fs::is_empty(target_, error)))
        return;
    if (!output_.overwrite)
        fail<FileError>("{}: exists already; choose another name, or replace it with --overwrite", name_);
    if (!VolumeStore::holdsOnlySlices(target_) || std::ranges::any_of(inputs_, [&](const fs::path& input) {
            return sameFile(fs::absolute(input, error).parent_path(), target_);
        }))
        fail<FileError>(
            "{}: holds more than the slices of an earlier result, so it is not replaced; choose another name", name_);
}

fs::path Destination::folder() const {
    return target_.parent_path();
}

double Destination::requireRoom(const Shape& shape) const {
    const double voxels = static_cast<double>(shape[0]) * shape[1] * shape[2];
    if (!toFile()) {
        requireMemory(4 * voxels, format("a volume of {}", toString(shape)),
                      "write it to a file, or choose a slice range");
        return 0;
    }
    double bytes = voxels * (needsSecondPass() ? 6 : output_.range ? 2 : 4) + 4096.0 * shape[0];
    std::error_code error;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(Journal::folderFor(target_), error))
        bytes -= entry.is_regular_file(error) ? entry.file_size(error) : 0;
    if (const double room = diskRoom(folder()); bytes > room)
        fail<FileError>("{}: cannot be written: it needs {}, and the disk has {} of space left{}", name_,
                        formatBytes(bytes), formatBytes(room),
                        needsSecondPass() ? "; with --range it needs a third of that" : "");
    return std::max(bytes, 0.0);
}

const Journal* Destination::openJournal(const Journal::Identity& identity) {
    return toFile() ? &journal_.emplace(target_, name_, identity, output_.resume) : nullptr;
}

void Destination::open(VolumeLayout layout, const std::vector<double>& spacing) {
    layout.kind = layout_.kind;
    layout.range = output_.range;
    layout_ = std::move(layout);
    if (!toFile()) {
        volume_ = Array({layout_.shape, spacing});
        return;
    }
    // The scale of 16-bit values is known only when all are, so floats are kept until then.
    VolumeLayout first = needsSecondPass() ? VolumeLayout{.shape = layout_.shape} : layout_;
    const fs::path location = journal_->folder() / (needsSecondPass() ? "floats" : "volume");
    const auto laidOut = journal_->get("offset");
    if (std::error_code error; laidOut && !fs::exists(location, error))
        fail<FileError>("{}: cannot be resumed, because {} is gone; start again without --resume", name_,
                        location.string());
    store_.emplace(location, name_, first,
                   laidOut ? std::optional<std::uint64_t>(journal_->settle("offset", 0)) : std::nullopt);
    store_->sync();
    journal_->settle("offset", store_->offset());
    for (const std::string& name : journal_->recordsStarting(slabRecords)) {
        const ml::Config record = decodeRecord(*journal_->get(name));
        delivered_.push_back({record.integer("first"), record.integer("end")});
    }
}

std::vector<Range> Destination::missing() const {
    const std::scoped_lock lock(mutex_);
    std::vector<Range> done = delivered_;
    done.push_back({layout_.shape[0], layout_.shape[0]});
    std::ranges::sort(done, {}, &Range::begin);
    std::vector<Range> gaps;
    for (Index next = 0; const Range part : done) {
        if (part.begin > next)
            gaps.push_back({next, part.begin});
        next = std::max(next, part.end);
    }
    return gaps;
}

void Destination::deliver(Index first, const SlabResult& slab, const std::vector<Index>& repairs) {
    const Index end = first + slab.volume.shape(0);
    if (toFile()) {
        ml::Config record{
            {"first", first}, {"end", end}, {"repairs", repairs}, {"clipped", store_->write(first, slab.volume)}};
        if (needsSecondPass()) {
            const auto [low, high] = std::ranges::minmax(slab.volume);
            record.set("range", std::vector<double>{low, high});
        }
        for (const auto& [key, values] : {std::pair{"before", &slab.before}, {"after", &slab.volume}})
            if (wantsPictures() && !values->empty())
                recordCuts(*values, layout_.shape[0] / 2 - first, key, record);
        store_->sync();
        journal_->put(format("{}{}", slabRecords, first), encodeRecord(record));
    } else {
        std::ranges::copy(slab.volume, volume_.slice(first, end).begin());
    }
    const std::scoped_lock lock(mutex_);
    delivered_.push_back({first, end});
}

void Destination::merge(const Communicator& ranks) {
    ranks.sum(std::span(volume_.data(), volume_.size()));
}

Destination::Summary Destination::finish() {
    Summary summary{.range = output_.range};
    if (!toFile())
        return summary;
    Index clipped = 0;
    Index recorded = 0;
    std::pair<double, double> range{INFINITY, -INFINITY};
    for (const std::string& name : journal_->recordsStarting(slabRecords)) {
        const ml::Config record = decodeRecord(*journal_->get(name));
        std::ranges::copy(record.integers("repairs"), back_inserter(summary.repairs));
        clipped += record.integer("clipped");
        recorded += record.integer("end") - record.integer("first");
        if (needsSecondPass())
            range = {std::min(range.first, record.numbers("range")[0]),
                     std::max(range.second, record.numbers("range")[1])};
        placeCuts(record, "before", layout_.shape, summary.before);
        placeCuts(record, "after", layout_.shape, summary.after);
    }
    // A network's file system may show other machines' files late.
    if (recorded < layout_.shape[0])
        fail<WriteError>("{}: only {} of {} slices are seen to be written; go on with --resume", name_, recorded,
                         layout_.shape[0]);
    if (clipped > 0)
        warn("{}: {} values ({:.2g}%) lie outside --range, and are clipped", name_, clipped,
             100.0 * clipped / elementCount(layout_.shape));
    if (needsSecondPass()) {
        summary.range = layout_.range = {range.first, range.second > range.first ? range.second : range.first + 1};
        std::error_code error;
        fs::remove_all(journal_->folder() / "volume", error);
        const VolumeStore integers(journal_->folder() / "volume", name_, layout_);
        Progress progress("scaling", layout_.shape[0], "slices");
        for (Index z = 0; z < layout_.shape[0]; ++z, progress.advance())
            integers.write(z, store_->read(z));
        integers.sync();
    }
    if (summary.range)
        assume("{}: 0 stands for {:g}, and 65535 for {:g}", name_, summary.range->first, summary.range->second);
    return summary;
}

Array Destination::commit() {
    if (!toFile())
        return std::move(volume_);
    store_.reset();
    std::error_code error;
    if (layout_.kind == VolumeKind::Folder) {
        requireFolderFree();
        fs::rename(target_, journal_->folder() / "replaced", error);
    } else if (!output_.overwrite && fs::exists(target_, error)) {
        fail<WriteError>("{}: writing failed: another program has taken this name meanwhile", name_);
    }
    if (fs::rename(journal_->folder() / "volume", target_, error); error)
        fail<WriteError>("{}: writing failed: {}", name_, error.message());
    journal_->discard();
    return {};
}

} // namespace elsa::detail
