#include "elsa/compute/detail/MemoryPool.h"

#include "elsa/core/Error.h"

namespace elsa::detail {

std::shared_ptr<std::byte> MemoryPool::take(std::size_t bytes, double headroom) {
    // Tables of any size share blocks of the least size, and never take that of a large array.
    constexpr std::size_t least = 1 << 12, mostWaste = 256;
    std::size_t size = std::max(bytes, least);
    std::shared_ptr<std::byte> block;
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = idle_.lower_bound(size); found != idle_.end() && found->first / mostWaste < size) {
            std::tie(size, block) = *found;
            idle_.erase(found);
        }
    }
    if (!block)
        try {
            size = std::max(static_cast<std::size_t>(headroom * static_cast<double>(bytes)) + 1, least);
            block = machine_->allocate(size);
        } catch (const DeviceMemoryError&) {
            release();
            block = machine_->allocate(size = bytes);
        }
    const std::scoped_lock lock(mutex_);
    used_[block.get() + size] = block.get();
    return {block.get(), [pool = shared_from_this(), size, block](std::byte* /*own*/) {
                const std::scoped_lock later(pool->mutex_);
                pool->used_.erase(block.get() + size);
                pool->idle_.emplace(size, block);
            }};
}

bool MemoryPool::holds(const std::byte* address) {
    const std::scoped_lock lock(mutex_);
    const auto block = used_.upper_bound(address);
    return block != used_.end() && std::less_equal()(block->second, address);
}

void MemoryPool::release() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
}

} // namespace elsa::detail
