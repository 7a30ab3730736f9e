#pragma once

#include "elsa/ml/backend/Backend.h"

namespace elsa::ml::detail {

/// The backend that a `device` option names. Throws `InputError` if it is unknown or missing here.
template <class T>
std::unique_ptr<Backend<T>> openDevice(const std::string& device);

} // namespace elsa::ml::detail
