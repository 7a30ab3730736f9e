#include "elsa/core/detail/Recycling.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>

namespace elsa::detail {
namespace {

struct Shelf {
    /// Frees the oldest blocks that exceed the limits.
    void trim() {
        while (!blocks.empty() && (kept > spare || kept + used > mostUsed + mostUsed / 4)) {
            std::free(blocks.front().memory);
            kept -= blocks.front().bytes;
            blocks.pop_front();
        }
    }

    std::mutex mutex;
    std::list<Recycling::Block> blocks;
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
    if (all.spare == 0)
        all.mostUsed = all.used;
    all.spare += spare_;
}

Recycling::~Recycling() {
    Shelf& all = shelf();
    const std::scoped_lock lock(all.mutex);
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
        std::free(block.memory);
    }
}

} // namespace elsa::detail
