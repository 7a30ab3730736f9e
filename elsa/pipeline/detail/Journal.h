#pragma once

#include "elsa/core/detail/OpenFile.h"
#include "elsa/ml/graph/Config.h"

#include <optional>

namespace elsa::detail {

/// A hidden folder beside an output, with the unfinished volume and all that a later run needs to go on. Each record is
/// a file that appears whole or not at all, so any number of threads and processes may add some.
class Journal {
public:
    using Identity = std::map<std::string, std::string>;

    static std::filesystem::path folderFor(const std::filesystem::path& target);

    /// Whether an earlier job has left work. It is then either resumed, refused, or replaced with all its files.
    static bool holdsWork(const std::filesystem::path& target);

    /// It takes over the records of an earlier job of the same identity. Those of another are refused, or with
    /// `replace` discarded. `name` is the output's, for messages.
    Journal(const std::filesystem::path& target, std::string name, const Identity& identity, bool replace);
    /// Joins the journal that another rank has opened, and leaves its end to that one.
    Journal(const std::filesystem::path& target, std::string name);
    /// Keeps the folder only if it holds work that is worth resuming.
    ~Journal();
    Journal(const Journal&) = delete;
    Journal& operator=(const Journal&) = delete;

    const std::filesystem::path& folder() const { return folder_; }

    /// Records whose names start with "work" are the ones worth resuming.
    void put(const std::string& record, std::string_view bytes) const;
    std::optional<std::string> get(const std::string& record) const;
    std::vector<std::string> recordsStarting(const std::string& start) const;

    /// Removes the folder.
    void discard() const;

private:
    std::filesystem::path folder_;
    std::string name_;
    std::optional<OpenFile> lock_;
};

/// Named values as the bytes of a record, and back. Texts may hold any bytes.
std::string encodeRecord(const ml::Config& values);
ml::Config decodeRecord(const std::string& bytes);

/// A checksum, to tell whether something has changed.
std::uint64_t checksum(std::string_view bytes, std::uint64_t before = 0);

} // namespace elsa::detail
