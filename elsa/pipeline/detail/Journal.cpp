#include "elsa/pipeline/detail/Journal.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/ml/training/detail/JsonText.h"

#include <zlib.h>

namespace elsa::detail {

namespace fs = std::filesystem;

fs::path Journal::folderFor(const fs::path& target) {
    std::string name = target.filename();
    if (name.size() > 200)
        name = format("{:x}", checksum(name));
    return target.parent_path() / ("." + name + ".partial");
}

Journal::Journal(const fs::path& target, std::string name, const Identity& identity, bool resume)
    : folder_(folderFor(target)), name_(std::move(name)) {
    std::error_code error;
    if (fs::is_symlink(folder_, error) || (!fs::create_directory(folder_, error) && error))
        fail<FileError>("{}: cannot be written: {} cannot be made as a folder", name_, folder_.string());
    if (!lock_.emplace(folder_ / "lock", OpenFile::Mode::Write, name_).tryLock())
        fail<FileError>("{}: another job is writing it; wait for that one, or choose another name", name_);

    const auto stored = recordsStarting("work").empty() ? std::nullopt : get("identity");
    if (resume && stored) {
        requireSame(identity, *stored);
        return;
    }
    if (resume)
        info("{}: there is nothing to resume, so the job starts from the beginning", name_);
    else if (stored)
        warn("{}: an unfinished job is started again from the beginning; --resume would have gone on with it", name_);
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
            info("{}: what is done so far is kept in {}; go on with --resume", name_, folder_.string());
    } catch (...) { // NOLINT(bugprone-empty-catch): the error that ended the job is the one to report
    }
}

void Journal::requireSame(const Identity& identity, const std::string& stored) const {
    const ml::Config before = decodeRecord(stored);
    Identity both = identity;
    for (const auto& [key, value] : before.values())
        both.emplace(key, "not given");
    for (const auto& [key, now] : both)
        if (const std::string then = before.contains(key) ? before.text(key) : "not given"; then != now)
            fail("{}: cannot be resumed, because {} has changed{}; change it back, or start again without --resume",
                 name_, key, key.starts_with("--") ? format(" from {:.60} to {:.60}", then, now) : "");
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
        fail<FileError>("a record of the unfinished job is damaged; start again without --resume");
    return ml::detail::fromCbor(std::string_view(bytes).substr(8));
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t before) {
    return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

} // namespace elsa::detail
