#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace elsa {

/// Memory to reuse: either its own, which grows on demand, or a fixed piece of the caller's.
class Buffer {
public:
    /// What elsa allocates is aligned to this many bytes.
    static constexpr std::size_t alignment = 64;

    Buffer() = default;
    /// Uses `memory`, which must outlive the buffer, and never allocates.
    explicit Buffer(std::span<std::byte> memory);

    Buffer(Buffer&& other) noexcept;
    Buffer& operator=(Buffer&& other) noexcept;

    /// At least `bytes` of aligned memory. Growing drops the content; a fixed buffer throws `InputError` instead.
    std::byte* require(std::size_t bytes);

    std::size_t capacity() const { return memory_.size(); }

private:
    std::shared_ptr<std::byte> owned_;
    std::span<std::byte> memory_;
    bool fixed_ = false;
};

} // namespace elsa
