#include "elsa/ml/graph/Precision.h"

#include "elsa/core/detail/Names.h"

namespace elsa::ml {

Precision parsePrecision(const std::string& name) {
    return elsa::detail::Names<Precision, 3>{"precision", {"float32", "tf32", "bfloat16"}}.parse(name);
}

} // namespace elsa::ml
