#pragma once

#include "elsa/core/Shape.h"
#include "elsa/core/Threads.h"

namespace elsa::detail {

/// Part `part` of `parts` nearly equal ones of [0, count).
inline Range evenShare(Index count, Index part, Index parts) {
    return {count * part / parts, count * (part + 1) / parts};
}

/// That part of a list. If the list is too short, several parts get the same item.
template <class Item>
std::vector<Item> evenShare(const std::vector<Item>& items, Index part, Index parts) {
    const Range share = evenShare(std::ssize(items), part, parts);
    if (items.empty() || share.size() > 0)
        return {items.begin() + share.begin, items.begin() + share.end};
    return {items[share.begin]};
}

/// The processors that the calling thread may use, socket by socket and core by core. Empty if that is not known.
std::vector<int> allowedCores();

/// The size of the processor's last cache.
double cacheBytes();

/// Keeps the calling thread's work on these processors, and on this many threads, while it lives.
class CoreLimit {
public:
    CoreLimit(const std::vector<int>& cores, int threads);
    ~CoreLimit();
    CoreLimit(const CoreLimit&) = delete;
    CoreLimit& operator=(const CoreLimit&) = delete;

private:
    ThreadLimit threads_;
    std::vector<int> before_;
};

} // namespace elsa::detail
