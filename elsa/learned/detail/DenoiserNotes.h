#pragma once

#include "elsa/learned/Noise2Inverse.h"

namespace elsa::detail {

/// What a denoiser's file remembers of its training. The keys are a part of the file format.
struct DenoiserNotes {
    /// For a volume with voxels of this size, whose FBP has the `measured` values: its own for the same attenuation a
    /// voxel or for the same matter, whichever is nearer, or the measured one if both are far off.
    Normalization normalizationFor(double ownVoxelSize, const Normalization& measured) const;

    Normalization normalization;
    SplitOptions splitting;
    std::string units;
    double voxelSize = 1;
    /// The share of the network's change that is applied.
    double strength = 1;
    /// As in `Noise2InverseOptions`.
    bool symmetric = false;
    /// How much of the result is the blurred FBP, and the blur's deviation in pixels.
    struct Fallback {
        double share = 0, width = 0;
    } fallback = {};
};

void writeDenoiserNotes(const DenoiserNotes& denoiser, ml::Config& notes);
/// Nothing for a model that has none. `name` is the file's.
std::optional<DenoiserNotes> readDenoiserNotes(const ml::Config& notes, const std::string& name);

} // namespace elsa::detail
