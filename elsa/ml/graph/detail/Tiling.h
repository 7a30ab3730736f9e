#pragma once

#include "elsa/ml/graph/detail/Graph.h"

namespace elsa::ml::detail {

/// One tile along one image axis.
struct TileSpan {
    /// The inputs that the tile reads.
    Range input;
    /// The outputs of the whole image that this tile supplies, and where in the tile's own output they start.
    Range output;
    Index offset = 0;
};

/// Covers image axis `axis` of a graph with one input and one output by overlapping tiles of equal size, whose kept
/// outputs are exactly those of the whole image. Tiles have about `wanted` inputs, or more if the halo needs it.
std::vector<TileSpan> planTiles(const Graph& graph, const Shape& input, Index axis, Index wanted);

/// The `wanted` for all axes that costs least. Tiles whose tensors hold more than `cached` elements at once are slower,
/// and they should hold no more than `most`.
Index tileWithin(const Graph& graph, const Shape& input, double cached, double most);

} // namespace elsa::ml::detail
