// A part of Kernels.cpp: PReLU on channels-last tensors. Memory bounds its speed, so the backward pass finds both
// gradients in one sweep.

inline void gate(const GateArrays& arrays) {
    const auto part = [&](Range pixels) HWY_ATTR {
        const auto [count, channels, x, slopes, gradient, result] = arrays;
        for (Index pixel = pixels.begin; pixel < pixels.end; ++pixel)
            for (Index c = 0, i = pixel * channels; c < channels; c += lanes, i += lanes) {
                const Vector value = hn::LoadU(d, x + i);
                hn::StoreU(hn::IfThenElse(hn::Gt(value, hn::Zero(d)), value, hn::Mul(value, hn::LoadU(d, slopes + c))),
                           d, result + i);
            }
    };
    parallelFor(arrays.pixels, part, cheapGrain / arrays.channels);
}

inline void gateGradients(const GateArrays& arrays, float* partialSums, float* slopeGradient) {
    parallelFor(gateParts, [&](Range parts) HWY_ATTR {
        const auto [count, channels, x, slopes, gradient, result] = arrays;
        for (Index part = parts.begin; part < parts.end; ++part) {
            float* sums = partialSums + part * channels;
            std::fill_n(sums, channels, 0);
            const Range pixels = shareOf(count, part, gateParts);
            for (Index pixel = pixels.begin; pixel < pixels.end; ++pixel)
                for (Index c = 0, i = pixel * channels; c < channels; c += lanes, i += lanes) {
                    const Vector value = hn::LoadU(d, x + i);
                    const Vector given = hn::LoadU(d, gradient + i);
                    const auto open = hn::Gt(value, hn::Zero(d));
                    hn::StoreU(hn::MulAdd(hn::IfThenZeroElse(open, value), given, hn::LoadU(d, sums + c)), d, sums + c);
                    hn::StoreU(hn::IfThenElse(open, given, hn::Mul(given, hn::LoadU(d, slopes + c))), d, result + i);
                }
        }
    });
    for (Index c = 0; c < arrays.channels && slopeGradient != nullptr; ++c) {
        double sum = 0;
        for (Index part = 0; part < gateParts; ++part)
            sum += partialSums[part * arrays.channels + c];
        slopeGradient[c] = static_cast<float>(sum);
    }
}
