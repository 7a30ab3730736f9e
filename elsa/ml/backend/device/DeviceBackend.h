#pragma once

#include "elsa/ml/backend/Backend.h"

namespace elsa::ml::detail::device {

/// The backend of a device with memory of its own. From a plan's second run on, it replays a recording of the steps.
std::unique_ptr<Backend<float>> makeDeviceBackend(std::string name, std::unique_ptr<Queue> queue);

} // namespace elsa::ml::detail::device
