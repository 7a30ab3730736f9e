#include "elsa/core/detail/Memory.h"

#include "elsa/core/Buffer.h"
#include "elsa/core/detail/Text.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>

namespace elsa::detail {
namespace {

thread_local std::int64_t allocations = 0;

double availableMemory() {
    double available = std::numeric_limits<double>::infinity();
    std::ifstream meminfo("/proc/meminfo");
    for (std::string word; meminfo >> word;)
        if (double kibibytes = 0; word == "MemAvailable:" && meminfo >> kibibytes)
            available = kibibytes * 1024;
    for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
        if (double limit = 0; std::ifstream(path) >> limit)
            available = std::min(available, limit);
    return available;
}

} // namespace

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    void* memory = std::aligned_alloc(Buffer::alignment, roundUp(std::max<std::size_t>(bytes, 1), Buffer::alignment));
    if (memory == nullptr)
        fail<Error>("out of memory: could not allocate {}", formatBytes(static_cast<double>(bytes)));
    ++allocations;
    return {static_cast<std::byte*>(memory), [](std::byte* pointer) { std::free(pointer); }};
}

std::int64_t allocationCount() {
    return allocations;
}

void requireMemory(double bytes, std::string_view job, std::string_view remedy) {
    if (const double available = availableMemory(); bytes > available)
        fail("{} needs {} of memory, and {} are available; {}", job, formatBytes(bytes), formatBytes(available),
             remedy);
}

} // namespace elsa::detail
