#pragma once

#include "elsa/learned/Noise2Inverse.h"
#include "elsa/learned/detail/Fallback.h"
#include "elsa/pipeline/Options.h"

namespace elsa::detail {

/// What a denoiser's file remembers of its training. The keys are a part of the file format.
struct DenoiserNotes {
    /// For a volume in other units or with other voxels, with a warning.
    Normalization normalizationFor(const Report& volume, const std::string& name) const;

    Normalization normalization;
    SplitOptions splitting;
    std::string units;
    double voxelSize = 1;
    /// The share of the network's change that is applied. Files that lack it mean 1.
    double strength = 1;
    /// As in `Noise2InverseOptions`. Files that lack it mean false.
    bool symmetric = false;
    Fallback fallback = {};
};

void writeDenoiserNotes(const DenoiserNotes& denoiser, ml::Config& notes);
/// Nothing for a model that has none. `name` is the file's.
std::optional<DenoiserNotes> readDenoiserNotes(const ml::Config& notes, const std::string& name);

} // namespace elsa::detail
