#include "elsa/core/detail/OpenFile.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Text.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>

namespace elsa::detail {

OpenFile::OpenFile(const std::filesystem::path& path, Mode mode, const std::string& name)
    : name_(name.empty() ? path.string() : name) {
    if (mode == Mode::Scratch) {
        std::string pattern = path / ".elsa-XXXXXX";
        descriptor_ = mkostemp(pattern.data(), O_CLOEXEC);
        if (descriptor_ >= 0)
            unlink(pattern.c_str());
    } else {
        descriptor_ = open(path.c_str(), O_CLOEXEC | (mode == Mode::Read ? O_RDONLY : O_RDWR | O_CREAT), 0666);
    }
    if (descriptor_ < 0 && mode == Mode::Read)
        fail<FileError>("{}: cannot be read: {}", name_, lastError());
    check(descriptor_ >= 0);
}

OpenFile::~OpenFile() {
    close(descriptor_);
}

void OpenFile::check(bool succeeded) const {
    if (!succeeded)
        fail<WriteError>("{}: writing failed: {}", name_, lastError());
}

void OpenFile::read(std::uint64_t offset, void* bytes, std::size_t count) const {
    for (std::size_t done = 0; done < count;) {
        const ssize_t got = pread(descriptor_, static_cast<char*>(bytes) + done, count - done, offset + done);
        if (got == 0 || (got < 0 && errno != EINTR))
            fail<FileError>("{}: cannot be read: {}", name_, got == 0 ? "it is truncated" : lastError());
        done += std::max<ssize_t>(got, 0);
    }
}

void OpenFile::write(std::uint64_t offset, std::string_view bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t written = pwrite(descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
        check(written >= 0 || errno == EINTR);
        done += std::max<ssize_t>(written, 0);
    }
}

void OpenFile::reserve(std::uint64_t bytes) const {
    const auto size = static_cast<off_t>(bytes);
    check(fallocate(descriptor_, 0, 0, size) == 0 ||
          (errno == EOPNOTSUPP && (lseek(descriptor_, 0, SEEK_END) >= size || ftruncate(descriptor_, size) == 0)));
}

void OpenFile::sync() const {
    check(fdatasync(descriptor_) == 0 || errno == EINVAL);
}

void OpenFile::dropFromCache() const {
    posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

std::byte* OpenFile::map(std::size_t bytes) const {
    reserve(bytes);
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
    check(start != MAP_FAILED);
    return static_cast<std::byte*>(start);
}

bool OpenFile::tryLock() const {
    // Some cluster file systems have no locks.
    return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

double diskRoom(const std::filesystem::path& folder) {
    std::error_code error;
    const auto space = std::filesystem::space(folder, error);
    return error || space.capacity == 0 ? INFINITY : static_cast<double>(space.available);
}

std::string readText(const std::filesystem::path& path, std::uintmax_t limit) {
    const std::uintmax_t size = requireReadable(path);
    if (size > limit)
        fail<FileError>("{}: has {}, expected a text of at most {}", path.string(), formatBytes(size),
                        formatBytes(limit));
    std::string bytes(size, '\0');
    OpenFile(path, OpenFile::Mode::Read).read(0, bytes.data(), size);
    if (bytes.find('\0') != std::string::npos)
        fail<FileError>("{}: holds binary data or UTF-16, expected text in UTF-8; save it as UTF-8", path.string());
    return bytes;
}

} // namespace elsa::detail
