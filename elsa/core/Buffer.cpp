#include "elsa/core/Buffer.h"

#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Text.h"

#include <utility>

namespace elsa {

Buffer::Buffer(std::span<std::byte> memory) : fixed_(true) {
    void* start = memory.data();
    std::size_t size = memory.size();
    if (std::align(alignment, 0, start, size) != nullptr)
        memory_ = {static_cast<std::byte*>(start), size};
}

Buffer::Buffer(Buffer&& other) noexcept {
    *this = std::move(other);
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
    owned_ = std::exchange(other.owned_, {});
    memory_ = std::exchange(other.memory_, {});
    fixed_ = std::exchange(other.fixed_, false);
    return *this;
}

std::byte* Buffer::require(std::size_t bytes) {
    if (bytes > memory_.size()) {
        if (fixed_)
            detail::fail("Buffer: {} bytes are needed, but the fixed memory holds {} once aligned", bytes,
                         memory_.size());
        *this = {};
        owned_ = detail::allocate(bytes);
        memory_ = {owned_.get(), bytes};
    }
    return memory_.data();
}

} // namespace elsa
