#include "elsa/core/detail/Memory.h"

#include "elsa/core/Buffer.h"
#include "elsa/core/detail/AvailableMemory.h"
#include "elsa/core/detail/Paging.h"
#include "elsa/core/detail/Recycling.h"
#include "elsa/core/detail/Text.h"

#include <algorithm>
#include <cstdlib>
#include <sys/mman.h>

namespace elsa::detail {
namespace {

thread_local std::int64_t allocations = 0;

} // namespace

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    if (auto paged = Paging::allocate(bytes))
        return paged;
    // Huge pages spare large arrays most misses in the page table's cache, and most page faults.
    constexpr std::size_t hugePage = 2 << 20;
    const bool large = bytes >= hugePage;
    const std::size_t alignment = large ? hugePage : Buffer::alignment;
    const std::size_t size = roundUp(std::max<std::size_t>(bytes, 1), alignment);
    Recycling::Block block = large ? Recycling::take(size) : Recycling::Block{nullptr, size};
    if (block.memory == nullptr) {
        block.memory = std::aligned_alloc(alignment, size);
        if (large && block.memory != nullptr)
            madvise(block.memory, size, MADV_HUGEPAGE);
    }
    std::shared_ptr<std::byte> memory(static_cast<std::byte*>(block.memory),
                                      [=](std::byte* own) { large ? Recycling::giveBack(block) : std::free(own); });
    if (!memory)
        fail<Error>("out of memory: could not allocate {}", formatBytes(static_cast<double>(bytes)));
    ++allocations;
    return memory;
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
