#pragma once

// How well a denoiser does, without a clean reference.

#include "elsa/learned/Noise2Inverse.h"
#include "elsa/learned/detail/Pool.h"

namespace elsa::detail {

using SharedSlabs = std::shared_ptr<const std::vector<SplitSlab>>;

/// The corner of a square in one slice of a slab.
struct Place {
    Index slab, z, top, left;
};

/// Small tiles that are never a target of training. The loss on them falls while the network learns the object, and
/// rises once it learns the noise.
class HeldOut {
public:
    /// The tiles lie in squares that have about `pixels` in all. The options have their normalisation.
    HeldOut(SharedSlabs slabs, const Noise2InverseOptions& options, Index pixels);

    /// Fills a square with 0 where it is held out, and with 1 elsewhere.
    void weigh(const Place& corner, Index size, float* weights) const;
    /// Of each tile, on the scale of the training loss.
    std::vector<double> losses(ml::Model<float>& network) const;

private:
    SharedSlabs slabs_;
    Noise2InverseOptions options_;
    Index size_;
    std::vector<Place> squares_;
    /// One tile in so many is held out.
    Index period_;
};

/// As `Noise2Inverse::batches`, without the tiles of `heldOut`, which may be null and must outlive the batches.
ml::BatchSource<float> trainingBatches(const SharedSlabs& slabs, const Noise2InverseOptions& options,
                                       const HeldOut* heldOut);

struct Assessment {
    /// The share of the network's change that leaves the least error.
    double strength = 1;
    /// In dB over FBP, with that share, both against the FBP of a scan without noise.
    double gain = 0;
};

/// The FBP of some adjacent slices of fresh noise like the scan's, and the relative error of its variance.
struct FreshNoise {
    DataContainer<float> slices;
    double doubt = 0;
};

/// By Stein's unbiased risk estimate, on about so many pixels. With a `strength`, only the gain is estimated. Each part
/// of the pool brings slabs of its own.
Assessment assess(ml::Model<float>& network, const std::vector<SplitSlab>& slabs, const Noise2InverseOptions& options,
                  const FreshNoise& noise, Index pixels, std::optional<double> strength, const Pool& pool = {});

/// The object's share of the variance in one square slice of (split, z, y, x). The rest is noise.
double signalShare(const DataContainer<float>& parts, Index z);

/// One slice of (split, z, y, x).
DataContainer<float> meanOfSplits(const DataContainer<float>& parts, Index z);

} // namespace elsa::detail
