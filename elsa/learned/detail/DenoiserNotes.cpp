#include "elsa/learned/detail/DenoiserNotes.h"

#include "elsa/core/detail/Text.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {

Normalization DenoiserNotes::normalizationFor(double ownVoxelSize, const Normalization& measured) const {
    const double factor = voxelSize / ownVoxelSize;
    const auto octavesOff = [&](const Normalization& known) {
        return std::abs(std::log2(known.spread / measured.spread));
    };
    const Normalization nearer = std::ranges::min(
        {Normalization{normalization.mean * factor, normalization.spread * factor}, normalization}, {}, octavesOff);
    return octavesOff(nearer) < 1 ? nearer : measured;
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
        DenoiserNotes::Fallback fallback;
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
