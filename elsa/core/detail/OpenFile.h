#pragma once

#include <filesystem>
#include <string_view>

namespace elsa::detail {

/// A file that is read and written at given offsets, by any number of threads and processes at once.
class OpenFile {
public:
    enum class Mode {
        Read,
        /// Makes the file if it is missing, and keeps what it holds.
        Write,
        /// A new file in the given folder, which has no name and vanishes with the process.
        Scratch,
    };

    /// Messages call it `name`, or else by its path.
    OpenFile(const std::filesystem::path& path, Mode mode, const std::string& name = {});
    ~OpenFile();
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;

    /// Throws `FileError` if the file ends too soon.
    void read(std::uint64_t offset, void* bytes, std::size_t count) const;

    // These throw `WriteError`.

    void write(std::uint64_t offset, std::string_view bytes) const;
    /// Grows to this size, and takes the room for it where the file system can.
    void reserve(std::uint64_t bytes) const;
    void sync() const;
    /// Hands back the system's copy of what has been synced.
    void dropFromCache() const;
    /// Reserves so many bytes, and maps them until `munmap`.
    std::byte* map(std::size_t bytes) const;

    /// False if another holds the lock. It ends when the file is closed.
    bool tryLock() const;

private:
    void check(bool succeeded) const;

    std::string name_;
    int descriptor_ = -1;
};

/// The bytes free on the disk of a folder; infinite if that is not known.
double diskRoom(const std::filesystem::path& folder);

/// A text file of at most `limit` bytes, in UTF-8.
std::string readText(const std::filesystem::path& path, std::uintmax_t limit);

} // namespace elsa::detail
