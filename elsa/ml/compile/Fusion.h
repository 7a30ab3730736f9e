#pragma once

#include "elsa/ml/compile/Lowering.h"

namespace elsa::ml::detail {

/// Lets a node, whose inputs are compiled, share work with its neighbours as far as the backend can.
template <class T>
void fuse(std::vector<LoweredGraph::Node>& nodes, std::size_t index, Backend<T>& backend, Stream& stream);

} // namespace elsa::ml::detail
