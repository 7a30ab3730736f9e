// A part of Kernels.cpp: max pooling that halves each axis, on channels-last tensors. Memory bounds its speed, so the
// backward pass finds the maxima again in the input, adds the gradient of its other readers and masks a ReLU, all in
// one sweep.

/// Calls `visit(coarse, first, fine)` for each vector of the output at `coarse`, whose inputs lie at `first + fine[i]`.
template <int Rows, class Visit>
void forEachSquare(const HalvingArrays& arrays, const Visit& visit) {
    parallelFor(arrays.coarseImage.rows(), [&](Range rows) HWY_ATTR {
        const Index height = arrays.coarseImage.height, width = arrays.coarseImage.width, channels = arrays.channels;
        for (Index row = rows.begin; row < rows.end; ++row) {
            std::array<Index, std::size_t{2} * Rows> fine{};
            for (Index half = 0; half < Rows; ++half)
                for (const Index second : {0, 1})
                    fine[2 * half + second] = (2 * width * fineRowOf(height, Rows, row, half) + second) * channels;
            for (Index x = 0; x < width; ++x)
                for (Index c = 0; c < channels; c += lanes)
                    visit((row * width + x) * channels + c, 2 * x * channels + c, fine);
        }
    });
}

template <int Rows>
void halveBy(const HalvingArrays& arrays, float* output) {
    forEachSquare<Rows>(arrays, [input = arrays.input, output](Index coarse, Index first, const auto& fine) HWY_ATTR {
        Vector largest = hn::LoadU(d, input + first + fine[0]);
        for (int i = 1; i < 2 * Rows; ++i)
            largest = hn::Max(largest, hn::LoadU(d, input + first + fine[i]));
        hn::StoreU(largest, d, output + coarse);
    });
}

template <int Rows>
void spreadBy(const HalvingArrays& arrays, const HalvingGradients& gradients) {
    forEachSquare<Rows>(
        arrays, [input = arrays.input, gradients](Index coarse, Index first, const auto& fine) HWY_ATTR {
            Vector values[2 * Rows];
            Vector largest = values[0] = hn::LoadU(d, input + first + fine[0]);
            for (int i = 1; i < 2 * Rows; ++i)
                largest = hn::Max(largest, values[i] = hn::LoadU(d, input + first + fine[i]));
            // The first of equal values takes it all.
            Vector left = hn::LoadU(d, gradients.ofOutput + coarse);
            HWY_UNROLL(8)
            for (int i = 0; i < 2 * Rows; ++i) {
                const auto chosen = hn::Eq(values[i], largest);
                Vector sum = hn::IfThenElseZero(chosen, left);
                left = hn::IfThenZeroElse(chosen, left);
                if (gradients.earlier != nullptr)
                    sum = hn::Add(sum, hn::LoadU(d, gradients.earlier + first + fine[i]));
                hn::StoreU(gradients.masked ? hn::IfThenElseZero(hn::Gt(values[i], hn::Zero(d)), sum) : sum, d,
                           gradients.ofInput + first + fine[i]);
            }
        });
}

inline void halve(const HalvingArrays& arrays, float* output) {
    (arrays.halves == 2 ? halveBy<2> : halveBy<4>)(arrays, output);
}

inline void halvingGradient(const HalvingArrays& arrays, const HalvingGradients& gradients) {
    (arrays.halves == 2 ? spreadBy<2> : spreadBy<4>)(arrays, gradients);
}
