#include "elsa/core/detail/Files.h"

#include "elsa/core/detail/Text.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

namespace elsa::detail {

namespace fs = std::filesystem;

namespace {} // namespace

std::string lastError() {
    return std::generic_category().message(errno);
}

std::uintmax_t requireReadable(const fs::path& path) {
    if (access(path.c_str(), R_OK) != 0)
        fail<FileError>("{}: {}", path.string(), errno == ENOENT ? "no such file" : "cannot be read: " + lastError());
    std::error_code error;
    if (!fs::is_regular_file(path, error))
        fail<FileError>("{}: is {}, expected a file", path.string(),
                        fs::is_directory(path, error) ? "a folder" : "a device or a pipe");
    const auto size = fs::file_size(path, error);
    if (size == 0)
        fail<FileError>("{}: the file is empty", path.string());
    return size;
}

bool sameFile(const fs::path& a, const fs::path& b) {
    std::error_code error;
    if (a.empty() || b.empty())
        return false;
    const auto resolved = [&](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path, error), error); };
    return fs::equivalent(a, b, error) || (resolved(a) == resolved(b) && !error);
}

AtomicFile::AtomicFile(fs::path path, bool overwrite, double bytes)
    : path_(std::move(path)), target_(path_), overwrite_(overwrite) {
    std::error_code error;
    if (path_.empty())
        fail<FileError>("the name of the file to write is empty");
    if (fs::exists(path_, error) && !fs::is_regular_file(path_, error))
        fail<FileError>("{}: cannot be written: it is a folder or a device, expected the name of a file",
                        path_.string());
    if (!overwrite && fs::exists(fs::symlink_status(path_, error)))
        fail<FileError>("{}: exists already; choose another name, or replace it with --overwrite", path_.string());
    if (fs::exists(path_, error))
        target_ = fs::canonical(path_); // A link keeps pointing at the file.
    else if (error)
        fail<FileError>("{}: cannot be written: {}", path_.string(), error.message());

    const fs::path folder = target_.has_parent_path() ? target_.parent_path() : ".";
    if (!fs::is_directory(folder, error))
        fail<FileError>("{}: cannot be written: the folder {} does not exist", path_.string(), folder.string());
    if (const auto space = fs::space(folder, error); !error && space.capacity > 0 && bytes > space.available)
        fail<FileError>("{}: cannot be written: it needs {}, and the disk has {} of space left", path_.string(),
                        formatBytes(bytes), formatBytes(static_cast<double>(space.available)));

    temporary_ = folder / format(".elsa-{:08x}{:x}.partial", std::random_device()(), getpid());
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0)
        fail<FileError>("{}: cannot be written: {}", path_.string(), lastError());
}

AtomicFile::~AtomicFile() {
    close(descriptor_);
    if (!temporary_.empty())
        unlink(temporary_.c_str());
}

void AtomicFile::append(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
        if (written >= 0)
            bytes.remove_prefix(written);
        else if (errno != EINTR)
            failWriting(lastError());
    }
}

void AtomicFile::seek(std::uint64_t offset) {
    if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0)
        failWriting(lastError());
}

void AtomicFile::failWriting(std::string_view cause) const {
    fail<WriteError>("{}: writing failed: {}", path_.string(), cause);
}

void AtomicFile::commit() {
    // Some file systems report a full disk only here.
    if (fsync(descriptor_) != 0 && errno != EINVAL)
        failWriting(lastError());
    std::error_code error;
    if (!overwrite_ && fs::exists(target_, error)) {
        const fs::path kept = std::exchange(temporary_, {});
        failWriting(format("another program has taken this name meanwhile; the result is in {}", kept.string()));
    }
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0)
        failWriting(lastError());
    temporary_.clear();
}

void writeWhole(const std::filesystem::path& path, std::string_view bytes, bool overwrite) {
    AtomicFile file(path, overwrite);
    file.append(bytes);
    file.commit();
}

} // namespace elsa::detail
