#pragma once

// Layers that hold a scanner's geometry. Each takes (batch, channel, ...), and treats every channel alike. They run on
// the device of their model, whichever the projector names, and are saved with it.

#include "elsa/ml/layers/LayerRegistry.h"
#include "elsa/ml/layers/Options.h"
#include "elsa/projectors/Fbp.h"

namespace elsa::ml {

class Projector : public Layer {
public:
    explicit Projector(const elsa::Projector& projector, const NameOptions& options = {});
};

/// The projector's transpose.
class BackProjector : public Layer {
public:
    explicit BackProjector(const elsa::Projector& projector, const NameOptions& options = {});
};

struct FbpLayerOptions {
    Filter filter = Filter::Ramp;
    std::string name = {};
};

class Fbp : public Layer {
public:
    explicit Fbp(const elsa::Projector& projector, const FbpLayerOptions& options = {});
};

/// Adds these three, except where a type of the name is there: `Model<float>::load(path, {.layers =
/// tomographyLayers()})`.
LayerRegistry tomographyLayers(LayerRegistry registry = {});

} // namespace elsa::ml
