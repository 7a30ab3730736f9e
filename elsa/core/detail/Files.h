#pragma once

#include <filesystem>
#include <string_view>

namespace elsa::detail {

/// What `errno` says.
std::string lastError();

/// The size of a file that is to be read. Throws `FileError` if it is missing, unreadable, empty or no regular file.
std::uintmax_t requireReadable(const std::filesystem::path& path);

/// Whether two names mean the same file, existing or not.
bool sameFile(const std::filesystem::path& a, const std::filesystem::path& b);

/// An output that appears under its name only once it is whole. Until `commit` it is a hidden file in the same
/// folder, which the destructor removes.
class AtomicFile {
public:
    /// Throws `FileError` at once if the name is taken, the folder is not writable, or `bytes` do not fit the disk.
    AtomicFile(std::filesystem::path path, bool overwrite, double bytes = 0);
    ~AtomicFile();
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;

    const std::filesystem::path& path() const { return path_; }
    /// The name to write to, for libraries that open files themselves.
    const std::filesystem::path& temporary() const { return temporary_; }

    /// Writes at the current position, which `seek` moves.
    void append(std::string_view bytes);
    void seek(std::uint64_t offset);
    /// Throws `WriteError`, naming the file and the cause.
    [[noreturn]] void failWriting(std::string_view cause) const;

    void commit();

private:
    std::filesystem::path path_;
    std::filesystem::path target_;
    std::filesystem::path temporary_;
    bool overwrite_;
    int descriptor_ = -1;
};

/// Through an `AtomicFile`.
void writeWhole(const std::filesystem::path& path, std::string_view bytes, bool overwrite);

template <class T>
std::string_view asBytes(const T* values, std::size_t count) {
    return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

} // namespace elsa::detail
