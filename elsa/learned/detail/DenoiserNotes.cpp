#include "elsa/learned/detail/DenoiserNotes.h"

#include "elsa/core/detail/Logging.h"

#include <cmath>

namespace elsa::detail {

Normalization DenoiserNotes::normalizationFor(const std::string& ownUnits, double ownVoxelSize,
                                              const std::string& name) const {
    if (units != ownUnits) {
        // One of the two pixel sizes is unknown. If they are equal, the network sees the values that it knows.
        warn("{}: was trained on values in {}, and this scan's are in {}; its pixels are taken to be of the same size",
             name, units, ownUnits);
        const double factor = voxelSize / ownVoxelSize;
        return {normalization.mean * factor, normalization.spread * factor};
    }
    if (std::abs(ownVoxelSize / voxelSize - 1) > 0.01)
        warn("{}: was trained with a voxel size of {:g} mm, and this scan's is {:g} mm; train it further with --steps",
             name, voxelSize, ownVoxelSize);
    return normalization;
}

void writeDenoiserNotes(const DenoiserNotes& denoiser, ml::Config& notes) {
    notes.set("denoise.mean", denoiser.normalization.mean);
    notes.set("denoise.spread", denoiser.normalization.spread);
    notes.set("denoise.splits", denoiser.splitting.splits);
    notes.set("denoise.filter", toString(denoiser.splitting.filter));
    notes.set("denoise.units", denoiser.units);
    notes.set("denoise.voxel_size", denoiser.voxelSize);
    notes.set("denoise.strength", denoiser.strength);
    notes.set("denoise.symmetric", denoiser.symmetric);
    notes.set("denoise.blur_share", denoiser.fallback.share);
    notes.set("denoise.blur_width", denoiser.fallback.width);
}

std::optional<DenoiserNotes> readDenoiserNotes(const ml::Config& notes, const std::string& name) {
    if (!notes.contains("denoise.mean"))
        return {};
    try {
        const auto within = [&](const char* key, double low) {
            return requireWithin(key, notes.number(key), low, 1e30);
        };
        Fallback fallback;
        if (notes.number("denoise.blur_share") != 0)
            fallback = {requireWithin("denoise.blur_share", notes.number("denoise.blur_share"), 0, 1),
                        requireWithin("denoise.blur_width", notes.number("denoise.blur_width"), 0.1, 100)};
        return DenoiserNotes{{within("denoise.mean", -1e30), within("denoise.spread", 1e-30)},
                             {notes.integer("denoise.splits"), parseFilter(notes.text("denoise.filter"))},
                             notes.text("denoise.units"),
                             within("denoise.voxel_size", 1e-12),
                             within("denoise.strength", 0),
                             notes.flag("denoise.symmetric"),
                             fallback};
    } catch (const InputError& error) {
        fail<FileError>("{}: its notes on denoising are damaged: {}", name, error.what());
    }
}

} // namespace elsa::detail
