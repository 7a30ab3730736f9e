#pragma once

#include "elsa/learned/Noise2Inverse.h"
#include "elsa/learned/detail/Fallback.h"

namespace elsa::detail {

/// What a denoiser's file remembers of its training. The keys are a part of the file format.
struct DenoiserNotes {
    /// For a volume in other units or with other voxels, with a warning.
    Normalization normalizationFor(const std::string& ownUnits, double ownVoxelSize, const std::string& name) const;

    Normalization normalization;
    SplitOptions splitting;
    std::string units;
    double voxelSize = 1;
    /// The share of the network's change that is applied.
    double strength = 1;
    /// As in `Noise2InverseOptions`.
    bool symmetric = false;
    Fallback fallback = {};
};

void writeDenoiserNotes(const DenoiserNotes& denoiser, ml::Config& notes);
/// Nothing for a model that has none. `name` is the file's.
std::optional<DenoiserNotes> readDenoiserNotes(const ml::Config& notes, const std::string& name);

} // namespace elsa::detail
