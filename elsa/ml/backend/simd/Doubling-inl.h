// A part of Kernels.cpp: the transposed 2 x 2 convolution with a stride of 2, in channels-last format.
//
// Two neighbouring pixels of a fine row lie side by side, so that row is a matrix (coarse width, 2 x filters), and all
// three passes are products between one coarse row and the two fine rows below it.

/// Where the weight (channel, filter, y, x) holds the entry for `column` of the fine row `half`.
inline Index doublingAt(const DoublingArrays& arrays, Index half, Index channel, Index column) {
    const Index second = column >= arrays.filters ? 1 : 0;
    return ((channel - second) * arrays.filters + column) * 4 + 2 * half + second;
}

inline Index doublingScratch(const DoublingArrays& arrays, Index threads) {
    return threads * (4 * arrays.channels + 2) * arrays.filters;
}

template <int Width>
inline constexpr int doublingRows = (manyRegisters ? 16 : 8) / std::max(Width, 2);

/// Writes `pixels` rows of `columns` results: the sum over `parts` of (pixels, depth) matrices that follow each other
/// in `from`, times packed weights (chunk, parts x depth, chunk's columns). The last step overlaps the one before.
template <int Width>
HWY_NOINLINE void multiplyRows(const float* from, Index parts, Index pixels, Index depth, const float* packed,
                               Index columns, const Group& to, const Epilogue& epilogue) {
    constexpr int rows = doublingRows<Width>;
    for (Index first = 0; first < columns; first += Width * lanes)
        for (Index start = 0; start < pixels; start += rows) {
            const Index x = std::min(start, pixels - rows);
            Sums<rows, Width> sums;
            sums.clear();
            const float* vectors = packed + first * parts * depth;
            for (Index part = 0; part < parts; ++part)
                for (Index k = 0; k < depth; ++k, vectors += Width * lanes)
                    sums.add(from + (part * pixels + x) * depth + k, depth, vectors);
            HWY_UNROLL(4)
            for (int j = 0; j < Width; ++j) {
                const Finisher finisher(to, epilogue, first + j * lanes);
                HWY_UNROLL(8)
                for (int i = 0; i < rows; ++i)
                    finisher.store(sums.values[i][j], (x + i) * columns + first + j * lanes);
            }
        }
}

/// Packs a (depth, columns) matrix for `multiplyRows`.
template <class At>
void packChunks(Index depth, Index columns, const At& at, float* packed) {
    const Index chunk = chunkWidth(columns) * lanes;
    const auto part = [&](Range rows) {
        for (Index row = rows.begin; row < rows.end; ++row)
            for (Index j = 0, k = row % depth, first = row / depth * chunk; j < chunk; ++j)
                packed[row * chunk + j] = at(k, first + j);
    };
    parallelFor(columns / chunk * depth, part, 64);
}

inline void doubleSize(const DoublingArrays& arrays, const float* weights, const Epilogue& epilogue) {
    const Index columns = 2 * arrays.filters;
    const Index size = arrays.channels * columns;
    for (const Index half : {0, 1})
        packChunks(
            arrays.channels, columns,
            [&](Index k, Index column) { return weights[doublingAt(arrays, half, k, column)]; },
            arrays.scratch + half * size);
    float* biases = arrays.scratch + 2 * size;
    for (Index column = 0; column < columns; ++column)
        biases[column] = epilogue.bias != nullptr ? epilogue.bias[column % arrays.filters] : 0;

    const Index pixels = arrays.coarseImage.width;
    parallelFor(2 * arrays.coarseImage.batch * arrays.coarseImage.height, [&](Range rows) {
        for (Index row = rows.begin; row < rows.end; ++row)
            withWidth(columns, [&](auto width) {
                multiplyRows<width>(arrays.coarse + row / 2 * pixels * arrays.channels, 1, pixels, arrays.channels,
                                    arrays.scratch + row % 2 * size, columns, {arrays.fine + row * pixels * columns},
                                    {biases, epilogue.slope});
            });
    });
}

inline void halveSize(const DoublingArrays& arrays, const float* weights, const float* mask) {
    const Index depth = 2 * arrays.filters;
    packChunks(
        2 * depth, arrays.channels,
        [&](Index k, Index channel) {
            return weights[k < depth ? doublingAt(arrays, 0, channel, k) : doublingAt(arrays, 1, channel, k - depth)];
        },
        arrays.scratch);
    const Index pixels = arrays.coarseImage.width;
    parallelFor(arrays.coarseImage.batch * arrays.coarseImage.height, [&](Range rows) {
        for (Index row = rows.begin; row < rows.end; ++row)
            withWidth(arrays.channels, [&](auto width) {
                const Index offset = row * pixels * arrays.channels;
                multiplyRows<width>(
                    arrays.fine + 2 * row * pixels * depth, 2, pixels, depth, arrays.scratch, arrays.channels,
                    {.data = arrays.coarse + offset, .mask = mask != nullptr ? mask + offset : nullptr}, {});
            });
    });
}

/// Adds some coarse rows to `totals`: (half, chunk, channel, chunk's columns), and then the sums of the fine columns.
template <int Width>
HWY_NOINLINE void correlateDoubled(const DoublingArrays& arrays, Range range, float* totals) {
    constexpr int rows = std::min<int>(lanes, doublingRows<Width>);
    const Index pixels = arrays.coarseImage.width;
    const Index channels = arrays.channels;
    const Index columns = 2 * arrays.filters;
    // Enough rows at once to outweigh the trip through the totals.
    for (Index top = range.begin, step = ceilDiv<Index>(64, pixels); top < range.end; top += step)
        for (Index first = 0; first < 2 * columns; first += Width * lanes) {
            const Range band{top, std::min(top + step, range.end)};
            const auto fineRow = [&](Index row) {
                return arrays.fine + (2 * row + first / columns) * pixels * columns + first % columns;
            };
            for (Index channel = 0; channel < channels; channel += rows) {
                float* total = totals + first * channels + channel * Width * lanes;
                Sums<rows, Width> sums;
                sums.load(total);
                for (Index row = band.begin; row < band.end; ++row) {
                    const float* fine = fineRow(row);
                    for (Index x = 0; x < pixels; ++x)
                        sums.add(arrays.coarse + (row * pixels + x) * channels + channel, 1, fine + x * columns);
                }
                sums.store(total);
            }
            const float one = 1;
            Sums<1, Width> plain;
            plain.load(totals + 2 * columns * channels + first % columns);
            for (Index row = band.begin; row < band.end; ++row) {
                const float* fine = fineRow(row);
                for (Index x = 0; x < pixels; ++x)
                    plain.add(&one, 0, fine + x * columns);
            }
            plain.store(totals + 2 * columns * channels + first % columns);
        }
}

inline void doublingGradients(const DoublingArrays& arrays, Index threads, float* weightGradient, float* biasGradient) {
    const Index size = doublingScratch(arrays, 1);
    const Index columns = 2 * arrays.filters;
    parallelFor(threads, [&](Range parts) {
        for (Index part = parts.begin; part < parts.end; ++part) {
            std::fill_n(arrays.scratch + part * size, size, 0);
            const Range rows = shareOf(arrays.coarseImage.batch * arrays.coarseImage.height, part, threads);
            withWidth(columns,
                      [&](auto width) { correlateDoubled<width>(arrays, rows, arrays.scratch + part * size); });
        }
    });

    const auto total = [&](Index offset) {
        float sum = 0;
        for (Index part = 0; part < threads; ++part)
            sum += arrays.scratch[part * size + offset];
        return sum;
    };
    const Index chunk = chunkWidth(columns) * lanes;
    parallelFor(arrays.channels, [&](Range mine) {
        for (Index channel = mine.begin; channel < mine.end; ++channel)
            for (Index first = 0; first < 2 * columns; first += chunk)
                for (Index j = 0, half = first / columns; j < chunk; ++j)
                    weightGradient[doublingAt(arrays, half, channel, first - half * columns + j)] =
                        total(first * arrays.channels + channel * chunk + j);
    });
    for (Index filter = 0; biasGradient != nullptr && filter < arrays.filters; ++filter)
        biasGradient[filter] = total(size - columns + filter) + total(size - arrays.filters + filter);
}
