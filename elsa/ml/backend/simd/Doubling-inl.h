// A part of Kernels.cpp: the transposed 2 x 2 convolution with a stride of 2, in channels-last format.
//
// Two neighbouring pixels of a fine row lie side by side, so that row is a matrix (coarse width, 2 x filters), and all
// three passes are products between one coarse row and its two fine rows, or four in 3D.

/// Where the weight (channel, filter, z, y, x) holds the entry for `column` of the fine row `half`.
inline Index doublingAt(const DoublingArrays& arrays, Index half, Index channel, Index column) {
    const Index second = column >= arrays.filters ? 1 : 0;
    return ((channel - second) * arrays.filters + column) * 2 * arrays.halves + 2 * half + second;
}

/// Among the rows of all samples, for coarse slices of this height.
inline Index fineRowOf(Index height, Index halves, Index row, Index half) {
    const Index slice = row / height * (halves / 2) + half / 2;
    return 2 * (slice * height + row % height) + half % 2;
}

inline float* fineRow(const DoublingArrays& arrays, Index row, Index half) {
    const Image& image = arrays.coarseImage;
    return arrays.fine + fineRowOf(image.height, arrays.halves, row, half) * image.width * 2 * arrays.filters;
}

/// Has these coarse rows fetched, with their fine ones and their mask, while as many are computed.
inline void fetchRows(const DoublingArrays& arrays, Range rows, const float* mask, Lookahead& ahead) {
    const Index coarse = arrays.coarseImage.width * arrays.channels,
                fine = arrays.coarseImage.width * 2 * arrays.filters;
    ahead.clear();
    ahead.add(arrays.coarse + rows.begin * coarse, rows.size() * coarse);
    for (Index row = rows.begin; row < rows.end; ++row)
        for (Index half = 0; half < arrays.halves; ++half)
            ahead.add(fineRow(arrays, row, half), fine);
    if (mask != nullptr)
        ahead.add(mask + rows.begin * coarse, rows.size() * coarse);
    ahead.spreadOver(rows.size() * arrays.halves * fine * arrays.channels / lanes);
}

inline Index doublingScratch(const DoublingArrays& arrays, Index threads) {
    return threads * (2 * arrays.halves * arrays.channels + 2) * arrays.filters;
}

template <int Width>
inline constexpr int doublingRows = (manyRegisters ? 16 : 8) / std::max(Width, 2);

/// Writes `pixels` rows of `columns` results: the sum over the (pixels, depth) matrices
/// in `from`, times packed weights (chunk, parts x depth, chunk's columns). The last step overlaps the one before.
template <int Width>
HWY_NOINLINE void multiplyRows(std::span<const float* const> from, Index pixels, Index depth, const float* packed,
                               Index columns, const Group& to, const Epilogue& epilogue, Lookahead& ahead) {
    constexpr int rows = doublingRows<Width>;
    for (Index first = 0; first < columns; first += Width * lanes)
        for (Index start = 0; start < pixels; start += rows) {
            const Index x = std::min(start, pixels - rows);
            Sums<rows, Width> sums;
            sums.clear();
            const float* vectors = packed + first * std::ssize(from) * depth;
            for (const float* part : from)
                for (Index group = 0; group < depth; group += lanes) {
                    ahead.advance(lanes * rows * Width);
                    HWY_UNROLL(2)
                    for (Index k = group; k < group + lanes; ++k, vectors += Width * lanes)
                        sums.add(part + x * depth + k, depth, vectors);
                }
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
    for (Index half = 0; half < arrays.halves; ++half)
        packChunks(
            arrays.channels, columns,
            [&](Index k, Index column) { return weights[doublingAt(arrays, half, k, column)]; },
            arrays.scratch + half * size);
    float* biases = arrays.scratch + arrays.halves * size;
    for (Index column = 0; column < columns; ++column)
        biases[column] = epilogue.bias != nullptr ? epilogue.bias[column % arrays.filters] : 0;

    const Index pixels = arrays.coarseImage.width;
    parallelFor(arrays.coarseImage.rows(), [&](Range rows) {
        Lookahead ahead;
        for (Index row = rows.begin; row < rows.end; ++row) {
            fetchRows(arrays, {row + 1, row + 2}, nullptr, ahead);
            for (Index half = 0; half < arrays.halves; ++half)
                withWidth(columns, [&](auto width) {
                    const float* coarse = arrays.coarse + row * pixels * arrays.channels;
                    multiplyRows<width>({&coarse, 1}, pixels, arrays.channels, arrays.scratch + half * size, columns,
                                        {fineRow(arrays, row, half)}, {biases, epilogue.slope}, ahead);
                });
        }
    });
}

inline void halveSize(const DoublingArrays& arrays, const float* weights, const float* mask) {
    const Index depth = 2 * arrays.filters;
    packChunks(
        arrays.halves * depth, arrays.channels,
        [&](Index k, Index channel) { return weights[doublingAt(arrays, k / depth, channel, k % depth)]; },
        arrays.scratch);
    const Index pixels = arrays.coarseImage.width;
    parallelFor(arrays.coarseImage.rows(), [&](Range rows) {
        Lookahead ahead;
        for (Index row = rows.begin; row < rows.end; ++row)
            withWidth(arrays.channels, [&](auto width) {
                fetchRows(arrays, {row + 1, row + 2}, mask, ahead);
                const Index offset = row * pixels * arrays.channels;
                std::array<const float*, 4> fine{};
                for (Index half = 0; half < arrays.halves; ++half)
                    fine[half] = fineRow(arrays, row, half);
                multiplyRows<width>(
                    std::span(fine).first(arrays.halves), pixels, depth, arrays.scratch, arrays.channels,
                    {.data = arrays.coarse + offset, .mask = mask != nullptr ? mask + offset : nullptr}, {}, ahead);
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
    Lookahead ahead;
    // Enough rows at once to outweigh the trip through the totals.
    for (Index top = range.begin, step = ceilDiv<Index>(64, pixels); top < range.end; top += step)
        for (Index first = 0; first < arrays.halves * columns; first += Width * lanes) {
            const Range band{top, std::min(top + step, range.end)};
            if (first == 0)
                fetchRows(arrays, {band.end, band.end + step}, nullptr, ahead);
            std::array<const float*, 8> fineRows{};
            for (Index row = band.begin; row < band.end; ++row)
                fineRows[row - top] = fineRow(arrays, row, first / columns) + first % columns;
            for (Index channel = 0; channel < channels; channel += rows) {
                float* total = totals + first * channels + channel * Width * lanes;
                Sums<rows, Width> sums;
                sums.load(total);
                for (Index row = band.begin; row < band.end; ++row) {
                    const float* fine = fineRows[row - top];
                    for (Index left = 0; left < pixels; left += 16) {
                        ahead.advance(Index{16} * rows * Width);
                        for (Index x = left; x < std::min(left + 16, pixels); ++x)
                            sums.add(arrays.coarse + (row * pixels + x) * channels + channel, 1, fine + x * columns);
                    }
                }
                sums.store(total);
            }
            const float one = 1;
            Sums<1, Width> plain;
            plain.load(totals + arrays.halves * columns * channels + first % columns);
            for (Index row = band.begin; row < band.end; ++row) {
                const float* fine = fineRows[row - top];
                for (Index x = 0; x < pixels; ++x)
                    plain.add(&one, 0, fine + x * columns);
            }
            plain.store(totals + arrays.halves * columns * channels + first % columns);
        }
}

inline void doublingGradients(const DoublingArrays& arrays, Index threads, float* weightGradient, float* biasGradient) {
    const Index size = doublingScratch(arrays, 1);
    const Index columns = 2 * arrays.filters;
    parallelFor(threads, [&](Range parts) {
        for (Index part = parts.begin; part < parts.end; ++part) {
            std::fill_n(arrays.scratch + part * size, size, 0);
            const Range rows = shareOf(arrays.coarseImage.rows(), part, threads);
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
            for (Index first = 0; first < arrays.halves * columns; first += chunk)
                for (Index j = 0, half = first / columns; j < chunk; ++j)
                    weightGradient[doublingAt(arrays, half, channel, first - half * columns + j)] =
                        total(first * arrays.channels + channel * chunk + j);
    });
    for (Index filter = 0; biasGradient != nullptr && filter < arrays.filters; ++filter)
        biasGradient[filter] = total(size - columns + filter) + total(size - arrays.filters + filter);
}
