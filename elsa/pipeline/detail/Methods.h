#pragma once

#include "elsa/learned/Noise2Inverse.h"
#include "elsa/pipeline/Options.h"
#include "elsa/solvers/Solvers.h"

namespace elsa::detail {

/// As the public one, with this normalisation.
Denoiser<float> denoiserOf(ml::Model<float>& model, const Normalization& normalization);

/// What `--method` stands for: the way from line integrals to slices. One thread uses it at a time.
class Reconstructor {
public:
    /// Refuses flags that do not go together, and opens the model.
    explicit Reconstructor(const ReconstructOptions& options);

    /// The width of the slices that a learned method was made for.
    std::optional<Index> size() const;
    /// If not, it needs all slices at once.
    bool slicewise(const Geometry& geometry) const;
    /// How many copies of each slice's sinogram and of the slice it holds, its input and its output included.
    double sinograms() const;
    double slices() const;
    /// What it holds beside those, for the slices that a cone's rays cross above and below the projector's.
    double extraBytes(const Projector& projector) const;

    /// Chooses what the options leave open, once, from the scan's middle slice.
    void calibrate(const Projector& projector, const DataContainer<float>& lines);
    /// Lets a denoiser that was trained in other units adapt to those of this volume.
    void setUnits(const Report& volume);
    /// The method and its values, for the output file.
    ml::Config notes() const;

    DataContainer<float> operator()(const Projector& projector, const DataContainer<float>& lines);

private:
    DataContainer<float> solve(const Projector& projector, const DataContainer<float>& lines);

    ReconstructOptions options_;
    std::optional<ml::Model<float>> model_;
    Normalization normalization_;
};

} // namespace elsa::detail
