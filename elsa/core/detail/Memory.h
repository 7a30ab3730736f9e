#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace elsa::detail {

/// Uninitialised host memory, aligned to `Buffer::alignment`. All tensors and workspaces come from here.
std::shared_ptr<std::byte> allocate(std::size_t bytes);

/// How often this thread has called `allocate`.
std::int64_t allocationCount();

/// Refuses a job that needs more memory than the machine or the container has left, before it starts.
void requireMemory(double bytes, std::string_view job, std::string_view remedy);

template <class Integer>
constexpr Integer ceilDiv(Integer value, std::type_identity_t<Integer> step) {
    return (value + step - 1) / step;
}

template <class Integer>
constexpr Integer roundUp(Integer value, std::type_identity_t<Integer> step) {
    return ceilDiv(value, step) * step;
}

} // namespace elsa::detail
