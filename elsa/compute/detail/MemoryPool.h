#pragma once

#include "elsa/compute/detail/Machine.h"

#include <map>
#include <mutex>

namespace elsa::detail {

/// Keeps a machine's memory for its next use, since a GPU stops all its work to allocate or free. The machine works in
/// order, so a block may be handed out again while work on it is still queued.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
public:
    explicit MemoryPool(std::unique_ptr<Machine> machine) : machine_(std::move(machine)) {}

    Machine& machine() const { return *machine_; }

    /// The smallest idle block that will do, or else a new one of `headroom` times the size.
    std::shared_ptr<std::byte> take(std::size_t bytes, double headroom);
    /// Whether it lies in a block that is in use. A GPU and the host never have the same addresses.
    bool holds(const std::byte* address);
    /// Frees the idle blocks.
    void release();

private:
    std::unique_ptr<Machine> machine_;
    std::mutex mutex_;
    std::multimap<std::size_t, std::shared_ptr<std::byte>> idle_;
    /// From the end of each block in use to its start.
    std::map<const std::byte*, const std::byte*> used_;
};

} // namespace elsa::detail
