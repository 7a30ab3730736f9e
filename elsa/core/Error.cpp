#include "elsa/core/Error.h"

#include "elsa/core/detail/Text.h"

namespace elsa {

DeviceMemoryError::DeviceMemoryError(const std::string& device, std::size_t needed, std::size_t available)
    : Error(detail::format("the device '{}' is out of memory: {} are needed, and {} are free; use smaller batches or "
                           "images, or the device 'cpu'",
                           device, detail::formatBytes(static_cast<double>(needed)),
                           detail::formatBytes(static_cast<double>(available)))) {}

} // namespace elsa
