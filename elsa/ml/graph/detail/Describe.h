#pragma once

#include "elsa/ml/graph/detail/Graph.h"

namespace elsa::ml::detail {

/// The number of values that the layer learns by gradient.
Index parameterCount(const Graph::Layer& layer);

/// A table with one row for each node.
std::string summarize(const Graph& graph);

std::string toGraphviz(const Graph& graph);

} // namespace elsa::ml::detail
