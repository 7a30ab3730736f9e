#include "elsa/core/detail/Recycling.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>
#include <sys/mman.h>

namespace elsa::detail {
namespace {

struct Shelf {
    /// The allocator may hold on to the pages of what is freed, which a job's budget may have no room for.
    void drop(Recycling::Block block, bool beyondSpare) const {
        if (beyondSpare && jobs > 0 && block.memory != nullptr)
            madvise(block.memory, block.bytes, MADV_DONTNEED);
        std::free(block.memory);
    }

    /// Frees the oldest blocks that exceed the limits.
    void trim() {
        while (!blocks.empty() && (kept > spare || kept + used > mostUsed + mostUsed / 4)) {
            drop(blocks.front(), kept > spare);
            kept -= blocks.front().bytes;
            blocks.pop_front();
        }
    }

    std::mutex mutex;
    std::list<Recycling::Block> blocks;
    int jobs = 0;
    /// In bytes.
    std::size_t spare = 0, kept = 0, used = 0, mostUsed = 0;
};

Shelf& shelf() {
    static auto* own = new Shelf; // Arrays in static storage need it to the last.
    return *own;
}

} // namespace

Recycling::Recycling(double spare) : spare_(static_cast<std::size_t>(std::clamp(spare, 0.0, 1e15))) {
    Shelf& all = shelf();
    const std::scoped_lock lock(all.mutex);
    if (all.jobs++ == 0)
        all.mostUsed = all.used;
    all.spare += spare_;
}

Recycling::~Recycling() {
    Shelf& all = shelf();
    const std::scoped_lock lock(all.mutex);
    --all.jobs;
    all.spare -= spare_;
    all.trim();
}

Recycling::Block Recycling::take(std::size_t bytes) {
    Shelf& all = shelf();
    const std::scoped_lock lock(all.mutex);
    Block block{nullptr, bytes};
    const auto waste = [&](const Block& kept) { return kept.bytes >= bytes ? kept.bytes - bytes : bytes; };
    if (const auto best = std::ranges::min_element(all.blocks, {}, waste);
        best != all.blocks.end() && waste(*best) <= bytes / 4) {
        block = *best;
        all.kept -= block.bytes;
        all.blocks.erase(best);
    }
    all.mostUsed = std::max(all.mostUsed, all.used += block.bytes);
    all.trim();
    return block;
}

void Recycling::giveBack(Block block) {
    Shelf& all = shelf();
    const std::scoped_lock lock(all.mutex);
    all.used -= block.bytes;
    if (block.memory != nullptr && block.bytes <= all.spare) {
        all.blocks.push_back(block);
        all.kept += block.bytes;
        all.trim();
    } else {
        all.drop(block, true);
    }
}

} // namespace elsa::detail
