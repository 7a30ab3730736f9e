#include "elsa/core/detail/AvailableMemory.h"

#include <algorithm>
#include <fstream>
#include <limits>

namespace elsa::detail {
namespace {

namespace fs = std::filesystem;

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The number after `key`, or the file's first if the key is empty.
double numberIn(const fs::path& path, const std::string& key, double otherwise) {
    std::ifstream file(path);
    for (std::string word; word != key && file >> word;) {
    }
    double value = 0;
    return file >> value ? value : otherwise;
}

/// Cached files count as used, but make room when it is needed.
double leftIn(const fs::path& group) {
    const auto stat = [&](const char* key) { return numberIn(group / "memory.stat", key, 0); };
    return std::min(numberIn(group / "memory.max", "", unlimited) - stat("anon") - stat("shmem"),
                    numberIn(group / "memory.limit_in_bytes", "", unlimited) - stat("total_rss") - stat("total_shmem"));
}

} // namespace

double availableMemory(const fs::path& root) {
    double available = 1024 * numberIn(root / "proc/meminfo", "MemAvailable:", unlimited);
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const std::size_t second = line.find(":/");
        if (second == std::string::npos || (!line.starts_with("0::") && line.find("memory") >= second))
            continue;
        // Every group above the process's own can have a limit too.
        fs::path group = root / (line.starts_with("0::") ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
        available = std::min(available, leftIn(group));
        for (const fs::path& part : fs::path(line.substr(second + 2)))
            available = std::min(available, leftIn(group /= part));
    }
    return std::max(available, 0.0);
}

} // namespace elsa::detail
