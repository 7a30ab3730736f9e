#include "elsa/pipeline/detail/Job.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/Version.h"
#include "elsa/core/detail/AvailableMemory.h"
#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/io/Picture.h"
#include "elsa/pipeline/detail/Run.h"
#include "elsa/projectors/detail/Fft.h"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>
#include <utility>

namespace elsa::detail {
namespace {

namespace fs = std::filesystem;

/// The program itself, its libraries' tables and its stacks.
constexpr double programBytes = 40 << 20;
/// The CPU's back-projections work on so many slices at once.
constexpr Index lanes = 8;

std::vector<fs::path> inputsOf(const Scan& scan, const Request& request) {
    std::vector<fs::path> files = scan.parts().files;
    files.push_back(scan.path());
    // A config may be saved over the one that it came from.
    if (!sameFile(request.config, request.output.saveConfig))
        files.push_back(request.config);
    return files;
}

/// What FBP holds beside its input and its output.
double workspaceOf(const Projector& projector) {
    const auto* beam = std::get_if<ParallelBeam>(&projector.geometry());
    if (beam == nullptr)
        return feldkampWorkspace(projector);
    const auto size = static_cast<double>(projector.domain().shape().back());
    const double reach = size / std::sqrt(2) + std::max(beam->center(), beam->columns() - beam->center());
    const double waves = Fft::quickLength(static_cast<Index>(2 * reach) + 4) / 2.0;
    return 8.0 * lanes *
           (beam->views() * waves + size * Fft::quickLength(1.5 * size + 1) / 2 + 32 * size * threadCount());
}

std::uint64_t checksumOf(const Frames& frames, std::uint64_t sum) {
    for (Index frame = 0; frame < frames.count(); ++frame) {
        const DataContainer<float> values = frames.read({frame, frame + 1}, {0, frames.shape()[1]});
        sum = checksum(asBytes(values.data(), values.size()), sum);
    }
    return sum;
}

/// Of their sizes and times, since reading them could take an hour.
std::uint64_t checksumOf(const std::vector<fs::path>& files) {
    std::uint64_t sum = 0;
    std::error_code error;
    for (const fs::path& file : files)
        sum = checksum(
            format("{} {}", fs::file_size(file, error), fs::last_write_time(file, error).time_since_epoch().count()),
            sum);
    return sum;
}

/// The allocator would keep what earlier steps have freed, beyond the budget.
void releaseFreedMemory() {
    // Where another allocator has replaced glibc's, the first call sets that up, which two threads must not do at once.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    malloc_trim(0);
}

/// On one thread of its own. An interrupt that it notices is passed on to the caller's thread.
template <class F>
auto inBackground(F work) {
    return std::async(std::launch::async, [work = std::move(work)]() mutable {
        const ThreadLimit one(1);
        try {
            return work();
        } catch (const Interrupted&) {
            requestInterrupt();
            throw;
        }
    });
}

template <class T>
T await(std::future<T>& future) {
    future.wait();
    throwIfInterrupted();
    return future.get();
}

} // namespace

OutputOptions requirePath(const OutputOptions& output) {
    if (output.path.empty())
        fail<FileError>("the name of the file to write is empty");
    return output;
}

Job::Job(const Scan& scan, const Request& request, bool filtered)
    : threads_(request.threads), workforce_(request.communicator, request.device), scan_(scan), request_(request),
      resolved_(request), device_(workforce_.projectorDevice(0)), sinograms_(scan, request, filtered),
      slices_(request.scan.sliceRange.value_or(Range{0, toEnd})), destination_(request, inputsOf(scan, request)) {
    const Index count = sinograms_.volume()[0];
    slices_.end = slices_.end == toEnd ? count : slices_.end;
    if (slices_.begin < 0 || slices_.begin >= slices_.end || slices_.end > count)
        fail("{}: --slice-range {}:{} must choose some of its {} slices", scan.name(), slices_.begin, slices_.end,
             count);
    requireWithin("--memory, in bytes,", request.memory.value_or(1), 1, 1e18);
    report_ = {.shape = {slices_.size(), sinograms_.volume()[1], sinograms_.volume()[2]},
               .units = sinograms_.inMillimetres() ? "1/mm" : "1/pixel",
               .voxelSize = sinograms_.voxelSize(),
               .device = workforce_.projectorDevices(),
               .ranks = workforce_.ranks().size()};
    resolved_.device = workforce_.device(0);
    requireSameOnAllRanks();
}

void Job::requireSameOnAllRanks() const {
    const OutputOptions& output = request_.output;
    const std::string own =
        format("{} {} {} {} {} {} {}", static_cast<int>(request_.task), toString(scan_.shape()), output.path.string(),
               output.preview.string(), output.report.string(), output.resume, configText(argumentsOf(request_)));
    const std::vector<std::string> all = workforce_.ranks().gather(own);
    if (std::ranges::count(all, own) != std::ssize(all))
        fail("{} ranks do one job together, but were given different scans, outputs or options", all.size());
}

Range Job::ownSlices() const {
    const Range share = evenShare(slices_.size(), workforce_.ranks().rank(), workforce_.ranks().size());
    return {slices_.begin + share.begin, slices_.begin + std::max(share.end, share.begin + 1)};
}

Journal::Identity Job::identity() const {
    const ScanParts& parts = scan_.parts();
    std::uint64_t sum = checksum(asBytes(scan_.angles().data(), scan_.angles().size()), checksumOf(parts.files));
    for (const Frames* frames : {&scan_.projections(), &parts.flats, &parts.darks})
        sum = parts.files.empty() ? checksumOf(*frames, sum) : checksum(toString(frames->shape()), sum);
    Journal::Identity identity{{"the command", request_.task == Task::Denoise ? "denoise" : "reconstruct"},
                               {"the version of elsa", version()},
                               {"the scan", format("{} {}", sum, parts.pixelSize.value_or(0))},
                               {"the wish for a --preview or a --report", format("{}", destination_.wantsPictures())}};
    if (!request_.model.empty() && !sameFile(request_.model, request_.saveModel))
        identity["the model"] = std::to_string(checksumOf({request_.model}));
    for (const auto& [name, texts] : argumentsOf(request_))
        for (const std::string& text : texts)
            identity["--" + name] += text;
    return identity;
}

Range Job::withHalo(Range slices) const {
    const Index count = sinograms_.volume()[0];
    return Range{std::max<Index>(slices.begin - demand_.halo, 0), std::min(slices.end + demand_.halo, count)};
}

double Job::bytesFor(Index thickness, bool overlapped) const {
    const double slice = 4.0 * report_.shape[1] * report_.shape[2];
    double most = 0;
    // In a cone beam, the slabs furthest from the source's plane read the most rows.
    const Index spare = slices_.size() - thickness;
    for (Index eighth = 0; eighth <= 8; ++eighth) {
        const Index first = slices_.begin + spare * eighth / 8;
        const Range computed = withHalo({first, first + thickness});
        const Slab slab = sinograms_.slab(computed, device_);
        const Sinograms::Bytes rows = sinograms_.bytes(slab.rows);
        const double working =
            demand_.sinograms * rows.lines + demand_.slices * slice * computed.size() + workspaceOf(slab.projector);
        const double results =
            slice * thickness * (destination_.wantsPictures() && request_.task == Task::Denoise ? 2 : 1);
        most = std::max(most, std::max(rows.peak, working) + (overlapped ? rows.raw + results : 0));
    }
    const int workers = demand_.whole ? 1 : workforce_.workers();
    return programBytes + sinograms_.cleaner().standingBytes() + workers * (demand_.fixed + 1.05 * most + 2 * slice);
}

Index Job::thickestWithin(double bytes, bool overlapped) const {
    Range between{0, slices_.size() + 1};
    while (between.size() > 1) {
        const Index middle = between.begin + between.size() / 2;
        (bytesFor(middle, overlapped) <= bytes ? between.begin : between.end) = middle;
    }
    return between.begin;
}

Index Job::slicesWithin(double limit) const {
    return std::max<Index>(thickestWithin(std::min(budget_, bytesFor(1, false) + limit), false), 1);
}

void Job::plan() {
    const std::string job = format("{}: a volume of {}", scan_.name(), toString(report_.shape));
    const Index thinnest = demand_.whole ? slices_.size() : 1;
    const double available =
        availableMemory() / workforce_.ranksOnHost() - (destination_.toFile() ? 0 : 4.0 * elementCount(report_.shape));
    const double least = std::max(bytesFor(thinnest, false), programBytes + sinograms_.surveyBytes());
    const char* remedy = demand_.whole ? "this method needs all slices at once, so try --slice-range or --bin"
                                       : "make it smaller with --size or --bin";
    if (request_.memory && least > *request_.memory)
        fail("{} needs {} of memory, and --memory allows {}; raise that, or {}", job, formatBytes(least),
             formatBytes(*request_.memory), remedy);
    requireMemory(least * (demand_.whole ? 1 : workforce_.ranksOnHost()), job, remedy);
    budget_ = std::max(request_.memory ? std::min(*request_.memory, 0.9 * available) : available / 2, least);

    // Reading and writing overlap with the work, unless that leaves too little room for the work itself.
    overlapped_ =
        workforce_.workers() == 1 && thickestWithin(budget_, true) >= std::min(lanes, thickestWithin(budget_, false));
    thickness_ = std::max(thickestWithin(budget_, overlapped_), thinnest);
    const bool cone = std::holds_alternative<ConeBeam>(sinograms_.geometry());
    const Index enough = thickestWithin(bytesFor(1, false) + slabBytes * (cone ? 16 : 1), false);
    thickness_ = std::min(thickness_, std::max({enough, thinnest, slabBytes < 1 << 24 ? 1 : 4 * lanes}));
    if (const Index computed = thickness_ + 2 * demand_.halo; thickness_ < slices_.size() && computed > lanes)
        thickness_ = std::max<Index>(computed / lanes * lanes - 2 * demand_.halo, 1);
}

void Job::start(const Demand& demand) {
    demand_ = demand;
    const double onDisk = destination_.requireRoom(report_.shape);
    plan();
    if (destination_.toFile())
        workforce_.leaderFirst(
            [&] { journal_ = workforce_.leads() ? destination_.openJournal(identity()) : destination_.joinJournal(); });
    sinograms_.cleaner().survey(destination_.folder(), onDisk, true);
    sinograms_.resolve(journal_, workforce_);

    // The axis decides the field, and with it all sizes.
    resolved_.geometry = sinograms_.options();
    resolved_.scan.input = report_.input = sinograms_.cleaner().input();
    report_.center = *resolved_.geometry.center;
    report_.tilt = *resolved_.geometry.tilt;
    report_.shape = {slices_.size(), sinograms_.volume()[1], sinograms_.volume()[2]};
    destination_.requireRoom(report_.shape);
    plan();
    debug("slabs of {} slices take about {} of the {} allowed", thickness_,
          formatBytes(bytesFor(thickness_, overlapped_)), formatBytes(budget_));
}

void Job::open(ml::Config notes) {
    notes.set("software", format("elsa {}", version()));
    notes.set("center", report_.center);
    notes.set("units", report_.units);
    notes.set("voxel_size", report_.voxelSize);
    notes.set("first_slice", slices_.begin);
    for (const auto& [name, texts] : argumentsOf(resolved_))
        notes.set("options." + name,
                  texts.size() == 1 ? texts[0] : format("{} and {} more", texts[0], texts.size() - 1));
    const std::pair spacing{sinograms_.sliceSpacing(), report_.voxelSize};
    workforce_.leaderFirst([&] {
        destination_.open({.shape = report_.shape,
                           .spacing = sinograms_.inMillimetres() ? std::optional(spacing) : std::nullopt,
                           .notes = notes,
                           .firstSlice = slices_.begin},
                          {spacing.first, spacing.second, spacing.second});
    });
    shareSlabs();
    if (report_.resumedSlices > 0)
        info("resuming with {} of {} slices done", report_.resumedSlices, slices_.size());
}

Cleaner::Raw Job::fetch(Range slices) const {
    return sinograms_.fetch(sinograms_.slab(withHalo(slices), device_).rows);
}

SlabInput Job::prepare(Range slices, Cleaner::Raw raw, int worker) {
    Slab slab = sinograms_.slab(withHalo(slices), workforce_.projectorDevice(worker));
    return {slices, withHalo(slices), std::move(slab.projector), sinograms_.lines(std::move(raw), slab.rows), worker};
}

SlabInput Job::read(Range slices) {
    return prepare(slices, fetch(slices), 0);
}

void Job::shareSlabs() {
    const std::vector<Range> gaps = workforce_.fromLeader(destination_.missing());
    Index missing = 0;
    for (const Range gap : gaps)
        missing += gap.size();
    report_.resumedSlices = slices_.size() - missing;

    // Counted within the missing slices.
    const Communicator& ranks = workforce_.ranks();
    const Range own =
        demand_.whole ? Range{0, workforce_.leads() ? missing : 0} : evenShare(missing, ranks.rank(), ranks.size());
    if (demand_.whole && workforce_.allWorkers() > 1)
        warn("{}: this method needs all slices at once, so one device does all the work", scan_.name());
    Index thickness = thickness_;
    // Every worker gets as many slabs, unless it turns out to be the slower one.
    if (const Index workers = workforce_.workers(); workers > 1 && !demand_.whole && own.size() > 0)
        thickness = ceilDiv(own.size(), roundUp(ceilDiv(own.size(), thickness), workers));
    for (Index before = 0; const Range gap : gaps) {
        const Index shift = slices_.begin + gap.begin - before;
        const Index end = std::min(own.end, before + gap.size());
        for (Index first = std::max(own.begin, before); first < end; first += thickness)
            slabs_.push_back({shift + first, shift + std::min(first + thickness, end)});
        before += gap.size();
    }
}

void Job::employ(const char* label, const std::function<void(int, const Take&, const Workforce::Tick&)>& work) {
    std::atomic<std::size_t> taken = 0;
    const Take take = [&] {
        const std::size_t index = taken++;
        return index < slabs_.size() ? std::optional(slabs_[index]) : std::nullopt;
    };
    workforce_.run(label, slices_.size() - report_.resumedSlices,
                   std::min<Index>(workforce_.workers(), std::ssize(slabs_)),
                   [&](int worker, const Workforce::Tick& tick) { work(worker, take, tick); });
}

void Job::makeSlabs(const char* label, const Work& work) {
    employ(label, [&](int worker, const Take& take, const Workforce::Tick& tick) {
        std::future<Cleaner::Raw> reading;
        std::future<void> writing;
        for (std::optional<Range> slices = take(), next; slices; slices = next ? next : take()) {
            releaseFreedMemory();
            Cleaner::Raw raw = reading.valid() ? await(reading) : fetch(*slices);
            next = overlapped_ ? take() : std::nullopt;
            if (next)
                reading = inBackground([this, ahead = *next] { return fetch(ahead); });
            SlabResult result = work(prepare(*slices, std::move(raw), worker), tick);
            if (writing.valid())
                await(writing);
            if (next)
                writing = inBackground([this, made = *slices, held = std::move(result)]() mutable {
                    deliver(made, std::exchange(held, {}));
                });
            else
                deliver(*slices, result);
        }
    });
}

void Job::recallSlabs(const char* label, const Recall& recall) {
    employ(label, [&](int worker, const Take& take, const Workforce::Tick& tick) {
        while (const auto slices = take())
            deliver(*slices, recall(*slices, worker, tick));
    });
}

void Job::deliver(Range slices, const SlabResult& result) {
    if (!allFinite(result.volume))
        fail<NumericError>("{}: the result is not finite, so nothing is written; check the scale of its values",
                           scan_.name());
    destination_.deliver(slices.begin - slices_.begin, result,
                         sinograms_.cleaner().repairs(sinograms_.slab(slices, device_).rows));
    const std::scoped_lock lock(mutex_);
    ++report_.slabs;
}

void Job::writeExtras(const Destination::Summary& summary, const TrainingCurve& training) {
    const OutputOptions& output = request_.output;
    const auto write = [&](const fs::path& path, const std::string& text) {
        AtomicFile file(path, destination_.replacesExtras());
        file.append(text);
        file.commit();
    };
    if (!output.preview.empty())
        writePicture(output.preview,
                     summary.before[0].empty() ? std::vector{summary.after[0]}
                                               : std::vector{summary.before[0], summary.after[0]},
                     destination_.replacesExtras());
    if (!output.report.empty())
        write(output.report, reportPage({scan_, resolved_, report_, summary.before, summary.after,
                                         sinograms_.centerCurve(), training}));
    if (!output.saveConfig.empty())
        write(output.saveConfig, configText(argumentsOf(resolved_)));
}

Destination::Summary Job::summarize() {
    Cleaner& cleaner = sinograms_.cleaner();
    if (const Communicator& ranks = workforce_.ranks(); ranks.size() > 1 && !destination_.toFile()) {
        destination_.merge(ranks);
        cleaner.adoptRepairs(workforce_.joined(cleaner.repairs({0, cleaner.shape()[1]})));
    }
    if (!workforce_.leads())
        return {};
    Destination::Summary summary = destination_.finish();
    cleaner.adoptRepairs(summary.repairs);
    try {
        cleaner.requireSignal();
    } catch (const InputError&) {
        if (journal_ != nullptr)
            journal_->discard();
        throw;
    }
    cleaner.reportRepairs();
    return summary;
}

DataContainer<float> Job::finish(const TrainingCurve& training) {
    const Destination::Summary summary = summarize();
    const auto range = workforce_.fromLeader(summary.range ? std::vector{summary.range->first, summary.range->second}
                                                           : std::vector<double>());
    if (!range.empty())
        report_.range = {range[0], range[1]};
    const std::vector<Index> slabs = workforce_.joined<Index>({report_.slabs});
    report_.slabs = std::reduce(slabs.begin(), slabs.end());
    const Workforce::Messages logged = workforce_.messages();
    report_.warnings = scan_.parts().warnings;
    report_.assumptions = scan_.parts().assumptions;
    std::ranges::copy(logged.warnings, back_inserter(report_.warnings));
    std::ranges::copy(logged.assumptions, back_inserter(report_.assumptions));
    report_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    if (!workforce_.leads() && destination_.toFile())
        return {};
    if (workforce_.leads())
        writeExtras(summary, training);
    DataContainer<float> volume = destination_.commit();
    if (destination_.toFile())
        info("wrote {}: {} in {}, after {}", request_.output.path.string(), toString(report_.shape), report_.units,
             formatDuration(report_.seconds));
    return volume;
}

} // namespace elsa::detail
