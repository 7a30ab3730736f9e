#pragma once

// Networks that reconstruct. Each maps line integrals (batch, 1, ...) of a projector's range to (batch, 1, ...) of its
// domain, which may be a slice or a volume.

#include "elsa/ml/training/Model.h"
#include "elsa/projectors/Fbp.h"

namespace elsa::ml::models {

struct FbpUNetOptions {
    /// As in `UNetOptions`. The image may have any size.
    Index width = 16;
    Index depth = 3;
    Filter filter = Filter::Ramp;
    /// A usual attenuation. The layers see values divided by it.
    double scale = 1;
};

/// FBP plus a U-Net's correction of it, which starts as 0 (Jin and others, 2017).
Model<float> fbpUNet(const elsa::Projector& projector, const FbpUNetOptions& network = {},
                     const ModelOptions& options = {});

/// FBP with a filter to train: the ramp, convolved with the `taps` values of the parameter "filter.weight". They start
/// as an impulse, so the filter starts as Ram-Lak's.
Model<float> filteredFbp(const elsa::Projector& projector, Index taps = 31, const ModelOptions& options = {});

struct PrimalDualOptions {
    Index iterations = 10;
    /// The channels that one iteration hands to the next, and those within its two small networks.
    Index memory = 5;
    Index width = 32;
    /// The image starts as the FBP, from which it learns much sooner, or else as zeros. A `VectorBeam` has no FBP.
    bool fromFbp = true;
    /// As in `FbpUNetOptions`.
    double scale = 1;
};

/// Learned Primal-Dual (Adler and Öktem, 2018). Beside the data, its dual networks get the residual instead of the
/// projection: the same information, without a small difference to learn first.
Model<float> learnedPrimalDual(const elsa::Projector& projector, const PrimalDualOptions& network = {},
                               const ModelOptions& options = {});

} // namespace elsa::ml::models

namespace elsa {

/// That of a model's first `Projector`, `BackProjector` or `Fbp` layer.
std::optional<Projector> projectorOf(const ml::Model<float>& model);

/// Applies a network that reconstructs; one made for a slice takes each slice of a stack in turn. Throws `InputError`,
/// with the difference, if it was made for another geometry than the projector's.
DataContainer<float> applyModel(const Projector& projector, const DataContainer<float>& lineIntegrals,
                                ml::Model<float>& model);

} // namespace elsa
