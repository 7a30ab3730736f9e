#include "elsa/pipeline/detail/Journal.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/ml/training/detail/JsonText.h"

#include <zlib.h>

#include <algorithm>

namespace elsa::detail {

namespace fs = std::filesystem;

namespace {

/// What has changed; empty if nothing has.
std::string changeOf(const ml::Config& before, Journal::Identity now) {
    for (const auto& [key, value] : before.values())
        now.emplace(key, "not given");
    for (const auto& [key, text] : now)
        if (const std::string then = before.contains(key) ? before.text(key) : "not given"; then != text)
            return format("{} has changed{}", key,
                          key.starts_with("--") ? format(" from {:.60} to {:.60}", then, text) : "");
    return {};
}

} // namespace

fs::path Journal::folderFor(const fs::path& target) {
    std::string name = target.filename();
    if (name.size() > 200)
        name = format("{:x}", checksum(name));
    return target.parent_path() / ("." + name + ".partial");
}

bool Journal::holdsWork(const fs::path& target) {
    return std::ranges::any_of(entriesOf(folderFor(target)),
                               [](const fs::path& entry) { return entry.filename().string().starts_with("work"); });
}

Journal::Journal(const fs::path& target, std::string name, const Identity& identity, bool replace)
    : folder_(folderFor(target)), name_(std::move(name)) {
    std::error_code error;
    if (fs::is_symlink(folder_, error) || (!fs::create_directory(folder_, error) && error))
        fail<FileError>("{}: cannot be written: {} cannot be made as a folder", name_, folder_.string());
    if (!lock_.emplace(folder_ / "lock", OpenFile::Mode::Write, name_).tryLock())
        fail<FileError>("{}: another job is writing it; wait for that one, or choose another name", name_);

    const auto stored = recordsStarting("work").empty() ? std::nullopt : get("identity");
    if (stored) {
        const std::string change = changeOf(decodeRecord(*stored), identity);
        if (change.empty())
            return;
        if (!replace)
            fail(
                "{}: an unfinished job cannot be resumed, because {}; change it back, or start afresh with --overwrite",
                name_, change);
        info("{}: an unfinished job is discarded, because {}", name_, change);
    }
    for (const fs::path& entry : entriesOf(folder_))
        if (entry.filename() != "lock")
            fs::remove_all(entry, error);
    ml::Config values;
    for (const auto& [key, text] : identity)
        values.set(key, text);
    try {
        put("identity", encodeRecord(values));
    } catch (const Error&) {
        discard();
        throw;
    }
}

Journal::Journal(const fs::path& target, std::string name) : folder_(folderFor(target)), name_(std::move(name)) {
    if (!get("identity"))
        fail<FileError>("{}: not all ranks can reach its folder; put it on a file system that they share", name_);
}

Journal::~Journal() {
    if (!lock_)
        return;
    try {
        if (recordsStarting("work").empty())
            discard();
        else
            info("{}: what is done so far is kept in {}; the same command goes on from there", name_, folder_.string());
    } catch (...) { // NOLINT(bugprone-empty-catch): the error that ended the job is the one to report
    }
}

void Journal::put(const std::string& record, std::string_view bytes) const {
    try {
        writeWhole(folder_ / record, bytes, true);
    } catch (const Error& error) {
        const std::string_view message = error.what();
        fail<WriteError>("{}: writing failed: {}", name_, trimmed(message.substr(message.rfind(':') + 1)));
    }
}

std::optional<std::string> Journal::get(const std::string& record) const {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(folder_ / record, error);
    if (error)
        return {};
    std::string bytes(size, '\0');
    OpenFile(folder_ / record, OpenFile::Mode::Read).read(0, bytes.data(), size);
    return bytes;
}

std::vector<std::string> Journal::recordsStarting(const std::string& start) const {
    std::vector<std::string> names;
    for (const fs::path& entry : entriesOf(folder_))
        if (entry.filename().string().starts_with(start))
            names.push_back(entry.filename());
    return names;
}

void Journal::discard() const {
    std::error_code error;
    // Without its identity, what a crash leaves of it is never resumed.
    fs::remove(folder_ / "identity", error);
    fs::remove_all(folder_, error);
}

std::string encodeRecord(const ml::Config& values) {
    const std::string bytes = ml::detail::toCbor(values);
    return format("{:08x}", checksum(bytes)) + bytes;
}

ml::Config decodeRecord(const std::string& bytes) {
    if (bytes.size() < 8 || !bytes.starts_with(format("{:08x}", checksum(std::string_view(bytes).substr(8)))))
        fail<FileError>("a record of the unfinished job is damaged; remove its folder, whose name ends in .partial");
    return ml::detail::fromCbor(std::string_view(bytes).substr(8));
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t before) {
    return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

} // namespace elsa::detail
