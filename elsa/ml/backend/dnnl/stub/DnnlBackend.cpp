#include "elsa/ml/backend/dnnl/DnnlBackend.h"

namespace elsa::ml::detail {

std::unique_ptr<Backend<float>> makeDnnlBackend() {
    return nullptr;
}

} // namespace elsa::ml::detail
