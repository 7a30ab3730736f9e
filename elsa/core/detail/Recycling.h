#pragma once

#include <cstddef>

namespace elsa::detail {

/// While one lives, large arrays of any thread are kept when they are freed, for the next of about their size. Fresh
/// pages must be cleared by the system, which can take as long as the work on them.
///
/// What is kept stays below `spare` bytes, and with the arrays in use below 1.25 times the most that those have taken.
class Recycling {
public:
    explicit Recycling(double spare);
    ~Recycling();
    Recycling(const Recycling&) = delete;
    Recycling& operator=(const Recycling&) = delete;

    struct Block {
        void* memory;
        std::size_t bytes;
    };
    /// A kept block of at least so many bytes. Without one its memory is null, and is to come from `aligned_alloc`.
    static Block take(std::size_t bytes);
    /// For each block of `take`.
    static void giveBack(Block block);

private:
    std::size_t spare_;
};

} // namespace elsa::detail
