#pragma once

#include "elsa/preprocess/detail/Findings.h"
#include "elsa/projectors/Projector.h"

namespace elsa::detail {

/// With every other direction negated, so that the object cancels in an FBP and the noise stays. Views of one
/// direction, such as a frame that is stored twice, stay together.
DataContainer<float> alternating(const Projector& projector, DataContainer<float> lines);

/// The Fourier ring correlation of two FBPs from alternate views, with the half-bit threshold of van Heel and Schatz
/// (2005).
struct Resolution {
    /// By frequency, in cycles a voxel.
    Points correlation, threshold;
    /// In voxels: of the finest waves before the correlation falls below the threshold. It is at least 2.
    double period = 2;
};

/// From the middle of the projector's slices. Nothing if they are under 16 voxels wide.
std::optional<Resolution> resolutionOf(const Projector& projector, const DataContainer<float>& lines);

} // namespace elsa::detail
