#pragma once

#include "elsa/ml/backend/Backend.h"

namespace elsa::ml::detail {

/// The CPU backend. It is null in a build without oneDNN.
std::unique_ptr<Backend<float>> makeDnnlBackend();

} // namespace elsa::ml::detail
