#include "elsa/core/Progress.h"
#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/io/detail/VolumeStore.h"
#include "elsa/pipeline/detail/Destination.h"
#include "elsa/pipeline/detail/Percentiles.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace elsa::detail {
namespace {

namespace fs = std::filesystem;
using Array = DataContainer<float>;

constexpr const char* slabRecords = "work-slices-";
constexpr std::string_view leftoverKey = "bytes at ";

/// A slab's part of the sections, as the bytes of floats.
void recordCuts(const Array& slab, Index middle, const std::string& key, ml::Config& record) {
    const Index height = slab.shape(1), width = slab.shape(2);
    std::array<std::vector<float>, 3> cuts;
    if (middle >= 0 && middle < slab.shape(0))
        cuts[0].assign(slab.slice(middle).begin(), slab.slice(middle).end());
    for (Index z = 0; z < slab.shape(0); ++z) {
        std::copy_n(&slab(z, height / 2, 0), width, back_inserter(cuts[1]));
        for (Index y = 0; y < height; ++y)
            cuts[2].push_back(slab(z, y, width / 2));
    }
    for (std::size_t i = 0; i < cuts.size(); ++i)
        record.set(key + std::to_string(i), std::string(asBytes(cuts[i].data(), cuts[i].size())));
}

void placeCuts(const ml::Config& record, const std::string& key, const VolumeLayout& layout, Sections& sections) {
    for (std::size_t i = 0; i < sections.size() && record.contains(key + "0"); ++i) {
        if (sections[i].empty())
            sections[i] = Array({i == 0 ? layout.shape[1] : layout.depth(), layout.shape[i == 2 ? 1 : 2]});
        const std::string bytes = record.text(key + std::to_string(i));
        std::memcpy(&sections[i](i == 0 ? 0 : record.integer("first") % layout.depth(), 0), bytes.data(), bytes.size());
    }
}

/// Lays the volume out, unless the leader or an earlier run has. Before a second pass it holds floats.
VolumeStore openStore(const VolumeLayout& layout, const Outputs& outputs, const Journal& journal) {
    const bool floats = outputs.needsSecondPass();
    const fs::path location = journal.folder() / (floats ? "floats" : "volume");
    const auto laidOut = journal.get("offset");
    if (std::error_code error; laidOut && !fs::exists(location, error))
        fail<FileError>("{}: cannot be resumed, because {} is gone; remove the folder around it", outputs.name(),
                        location.string());
    VolumeStore store(
        floats ? sinkFor("floats.npy") : outputs.kind(),
        {location, outputs.name(), floats ? VolumeLayout{.shape = layout.shape} : layout,
         laidOut ? std::optional<std::uint64_t>(decodeRecord(*laidOut).integer("offset")) : std::nullopt});
    if (!laidOut) {
        store.sync();
        journal.put("offset", encodeRecord({{"offset", static_cast<Index>(store.offset())}}));
    }
    return store;
}

class FileDestination : public Destination {
public:
    FileDestination(VolumeLayout layout, const FileWishes& wishes, const Outputs& outputs, const Journal& journal,
                    const Workforce& workforce)
        : layout_(std::move(layout)), wishes_(wishes), leads_(workforce.leads()), shared_(workforce.ranks().size() > 1),
          outputs_(outputs), journal_(journal), store_(openStore(layout_, outputs, journal)) {}

    std::vector<Range> missing() const override;
    void deliver(Index first, const SlabResult& slab, const Tally& tally) override;
    Summary finish() override;
    Array commit() override;

private:
    /// The second pass, for values within this range.
    void writeIntegers(Pair range);
    void judgeClipping(Index clipped) const;

    VolumeLayout layout_;
    FileWishes wishes_;
    bool leads_, shared_;
    const Outputs& outputs_;
    const Journal& journal_;
    VolumeStore store_;
};

std::vector<Range> FileDestination::missing() const {
    std::vector<Range> done;
    for (const std::string& name : journal_.recordsStarting(slabRecords)) {
        const ml::Config record = decodeRecord(*journal_.get(name));
        done.push_back({record.integer("first"), record.integer("end")});
    }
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

void FileDestination::deliver(Index first, const SlabResult& slab, const Tally& tally) {
    Leftovers left;
    ml::Config record{{"first", first},
                      {"end", first + slab.volume.shape(0)},
                      {"clipped", store_.write(first, slab.volume, shared_ ? &left : nullptr)}};
    for (const auto& [at, bytes] : left)
        record.set(format("{}{}", leftoverKey, at), bytes);
    record += tally.stored();
    if (outputs_.needsSecondPass()) {
        const auto [low, high] = std::ranges::minmax(slab.volume);
        record.set("range", std::vector<double>{low, high});
    }
    for (const auto& [key, values] : {std::pair{"before", &slab.before}, {"after", &slab.volume}})
        if (wishes_.pictures && !values->empty() && first / layout_.depth() == layout_.times / 2)
            recordCuts(*values, layout_.depth() / 2 - first % layout_.depth(), key, record);
    if (!slab.counts.empty())
        record.set("counts", slab.counts);
    store_.sync();
    // A large volume would push the scan out of the system's cache, and take fresh pages for each slab.
    if (!outputs_.needsSecondPass() && elementCount(layout_.shape) > 1 << 26)
        store_.dropFromCache();
    journal_.put(format("{}{}", slabRecords, first), encodeRecord(record));
}

Destination::Summary FileDestination::finish() {
    Summary summary{.range = layout_.range};
    if (!leads_)
        return summary;
    Index clipped = 0;
    Index recorded = 0;
    std::pair<double, double> range{INFINITY, -INFINITY};
    for (const std::string& name : journal_.recordsStarting(slabRecords)) {
        const ml::Config record = decodeRecord(*journal_.get(name));
        summary.tally.merge(Tally(record));
        for (const auto& [key, value] : record.values())
            if (key.starts_with(leftoverKey))
                store_.add({{std::stoull(key.substr(leftoverKey.size())), record.text(key)}});
        clipped += record.integer("clipped");
        recorded += record.integer("end") - record.integer("first");
        if (outputs_.needsSecondPass())
            range = {std::min(range.first, record.numbers("range")[0]),
                     std::max(range.second, record.numbers("range")[1])};
        placeCuts(record, "before", layout_, summary.before);
        placeCuts(record, "after", layout_, summary.after);
        if (record.contains("counts"))
            summary.count(record.numbers("counts"));
    }
    // A network's file system may show other machines' files late.
    if (recorded < layout_.shape[0])
        fail<WriteError>("{}: only {} of {} slices are seen to be written; repeat the command", outputs_.name(),
                         recorded, layout_.shape[0]);
    store_.sync();
    if (outputs_.needsSecondPass())
        writeIntegers(range);
    judgeClipping(clipped);
    summary.range = layout_.range;
    if (summary.range && summary.counts.empty())
        assume("{}: 0 stands for {:g}, and {} for {:g}", outputs_.name(), summary.range->first, layout_.greatest(),
               summary.range->second);
    return summary;
}

void FileDestination::judgeClipping(Index clipped) const {
    const double share = static_cast<double>(clipped) / static_cast<double>(elementCount(layout_.shape));
    if (share > wishes_.mostClipped) {
        journal_.discard();
        fail("{}: {:.2g}% of its values lie outside the grey scale of its series, {:g} to {:g}; give one for all with "
             "--range LO:HI",
             outputs_.name(), 100 * share, layout_.range->first, layout_.range->second);
    }
    if (clipped > 0)
        warn("{}: {} values ({:.2g}%) lie outside --range, and are clipped", outputs_.name(), clipped, 100 * share);
}

void FileDestination::writeIntegers(Pair range) {
    const auto shares = outputs_.options().percentiles;
    Progress progress("scaling", layout_.shape[0] * (shares ? 2 : 1), "slices");
    if (shares) {
        Percentiles percentile(wishes_.masked);
        for (Index z = 0; z < layout_.shape[0]; ++z, progress.advance())
            percentile.add(store_.read(z));
        range = {std::max(percentile(shares->first), range.first), std::min(percentile(shares->second), range.second)};
    } else if (const double room = (range.second - range.first) / 4; wishes_.headroom) {
        range = {range.first - room, range.second + room};
    }
    // As floats, so that the scale that a file notes gives them back exactly.
    const auto low = static_cast<float>(range.first), high = static_cast<float>(range.second);
    layout_.range = {low, high > low ? high : low + std::max(std::abs(low), 1.0F)};
    std::error_code error;
    fs::remove_all(journal_.folder() / "volume", error);
    const VolumeStore integers(outputs_.kind(), {journal_.folder() / "volume", outputs_.name(), layout_});
    for (Index z = 0; z < layout_.shape[0]; ++z, progress.advance())
        integers.write(z, store_.read(z));
    integers.sync();
}

Array FileDestination::commit() {
    if (!leads_)
        return {};
    store_.close();
    const fs::path& target = outputs_.target();
    std::error_code error;
    if (outputs_.kind().isFolder()) {
        outputs_.requireFolderFree();
        fs::rename(target, journal_.folder() / "replaced", error);
    } else if (!outputs_.options().overwrite && fs::exists(target, error)) {
        fail<WriteError>("{}: writing failed: another program has taken this name meanwhile", outputs_.name());
    }
    if (fs::rename(journal_.folder() / "volume", target, error); error)
        fail<WriteError>("{}: writing failed: {}", outputs_.name(), error.message());
    journal_.discard();
    return {};
}

} // namespace

std::unique_ptr<Destination> inFile(VolumeLayout layout, const FileWishes& wishes, const Outputs& outputs,
                                    const Journal& journal, const Workforce& workforce) {
    layout.range = outputs.options().range;
    layout.bytes = outputs.bytes();
    if (outputs.kind().check != nullptr)
        outputs.kind().check(layout, outputs.name());
    std::unique_ptr<Destination> destination;
    workforce.leaderFirst(
        [&] { destination = std::make_unique<FileDestination>(layout, wishes, outputs, journal, workforce); });
    return destination;
}

} // namespace elsa::detail
