// A part of Kernels.cpp: convolutions with a few channels on one side, such as a network's first and last.
//
// Vectors run along the wide side's channels, and the narrow side's values are broadcast. Those are first copied into
// planes with a border of zeros, so that no loop tests for the image's edge. Weights are packed as (narrow channel,
// tap, wide channel).

inline constexpr int pixelsAtOnce = 12;
/// The wide tensor is fetched so many floats before its turn.
inline constexpr Index lead = 1024;

struct NarrowShape {
    NarrowShape(const Image& image, const Filter& filter)
        : widens(filter.inputs < filter.outputs), few(std::min(filter.inputs, filter.outputs)),
          many(std::max(filter.inputs, filter.outputs)), taps(filter.depth * filter.size * filter.size),
          margin(filter.size / 2), reach(filter.depth / 2), row(image.width + 2 * margin),
          slice((image.height + 2 * margin) * row), plane((image.depth + 2 * reach) * slice),
          weights(roundUp((few * taps + 1) * many, 16)) {}

    /// Where the windows of a row of all samples start in the first narrow channel's plane.
    Index corner(const Image& image, Index line) const {
        const Index z = line / image.height;
        return z / image.depth * few * plane + z % image.depth * slice + line % image.height * row;
    }

    bool widens;
    Index few, many, taps, margin, reach, row, slice, plane;
    /// With one more row, for the sums of the wide channels.
    Index weights;
};

/// The scratch holds packed weights, or their gradients for each thread, and then the bordered planes.
inline Index narrowScratch(const Image& image, const Filter& filter, Index threads) {
    const NarrowShape shape(image, filter);
    return threads * shape.weights + image.batch * shape.few * shape.plane + pixelsAtOnce;
}

inline void packNarrow(const NarrowArrays& arrays, const NarrowShape& shape, const float* weights) {
    float* packed = arrays.scratch;
    for (Index few = 0; few < shape.few; ++few)
        for (Index tap = 0; tap < shape.taps; ++tap)
            for (Index many = 0; many < shape.many; ++many)
                *packed++ = weights[shape.widens ? arrays.filter.at(few, many, tap) : arrays.filter.at(many, few, tap)];
}

inline void copyWithBorder(const NarrowArrays& arrays, const NarrowShape& shape, float* planes) {
    const auto [batch, depth, height, width] = arrays.image;
    const auto part = [&](Range mine) {
        std::fill(planes + mine.begin * shape.plane, planes + mine.end * shape.plane, 0);
        for (Index plane = mine.begin; plane < mine.end; ++plane)
            for (Index z = 0; z < depth; ++z)
                for (Index y = 0; y < height; ++y)
                    std::copy_n(arrays.narrow + ((plane * depth + z) * height + y) * width, width,
                                planes + plane * shape.plane + (z + shape.reach) * shape.slice +
                                    (y + shape.margin) * shape.row + shape.margin);
    };
    parallelFor(batch * shape.few, part, 8 * cheapGrain / shape.plane);
}

template <int Width>
HWY_NOINLINE void widenRows(const NarrowArrays& arrays, const NarrowShape& shape, const Epilogue& epilogue,
                            Range rows) {
    constexpr int pixels = std::min(pixelsAtOnce, (manyRegisters ? 24 : 12) / Width);
    const auto [batch, depth, height, width] = arrays.image;
    const Index size = arrays.filter.size;
    for (Index row = rows.begin; row < rows.end; ++row) {
        const float* corner = arrays.scratch + shape.weights + shape.corner(arrays.image, row);
        const Index sample = row / (depth * height);
        const Index start = row % (depth * height) * width;
        for (Index x = 0; x < width; x += pixels)
            for (Index first = 0; first < shape.many; first += Width * lanes) {
                Sums<pixels, Width> sums;
                sums.clear();
                const float* vectors = arrays.scratch + first;
                for (Index few = 0; few < shape.few; ++few)
                    for (Index dz = 0; dz < arrays.filter.depth; ++dz)
                        for (Index dy = 0; dy < size; ++dy)
                            for (Index dx = 0; dx < size; ++dx, vectors += shape.many)
                                sums.add(corner + few * shape.plane + dz * shape.slice + dy * shape.row + x + dx, 1,
                                         vectors);
                HWY_UNROLL(4)
                for (int j = 0; j < Width; ++j) {
                    const Group group = arrays.wide[first / lanes + j];
                    const Finisher finisher(group, epilogue, first + j * lanes);
                    const Index offset = sample * group.sample + (start + x) * group.pixel;
                    HWY_UNROLL(12)
                    for (int i = 0; i < pixels; ++i)
                        if (x + i < width) {
                            __builtin_prefetch(group.data + offset + i * group.pixel + lead);
                            if (group.mask != nullptr)
                                __builtin_prefetch(group.mask + offset + i * group.pixel + lead);
                            finisher.store(sums.values[i][j], offset + i * group.pixel);
                        }
                }
            }
    }
}

inline void widen(const NarrowArrays& arrays, const float* weights, const Epilogue& epilogue) {
    const NarrowShape shape(arrays.image, arrays.filter);
    packNarrow(arrays, shape, weights);
    copyWithBorder(arrays, shape, arrays.scratch + shape.weights);
    parallelFor(arrays.image.rows(), [&](Range rows) {
        withWidth(shape.many, [&](auto width) { widenRows<width>(arrays, shape, epilogue, rows); });
    });
}

/// `Pixels` adjacent outputs of `Few` narrow channels, from the taps in `columns`.
template <int Pixels, int Few>
HWY_INLINE void narrowPixels(const NarrowArrays& arrays, const NarrowShape& shape, const float* packed, Index sample,
                             Index z, Index y, Index x, Range columns, float* results) {
    const auto [batch, depth, height, width] = arrays.image;
    const Index size = arrays.filter.size;
    Vector sums[Few][Pixels];
    hwy::ZeroBytes<sizeof sums>(sums); // `= {}` would leave NEON's vectors unset.
    for (const Group& group : arrays.wide) {
        for (Index dz = z < shape.reach ? 1 : 0; dz < std::min(arrays.filter.depth, depth + shape.reach - z); ++dz)
            for (Index dy = std::max<Index>(shape.margin - y, 0); dy < std::min(size, height + shape.margin - y); ++dy)
                for (Index dx = columns.begin; dx < columns.end; ++dx) {
                    const float* values =
                        group.data + sample * group.sample +
                        (((z + dz - shape.reach) * height + y + dy - shape.margin) * width + x + dx - shape.margin) *
                            group.pixel;
                    Vector weights[Few];
                    for (int few = 0; few < Few; ++few)
                        weights[few] =
                            hn::LoadU(d, packed + (few * shape.taps + (dz * size + dy) * size + dx) * shape.many);
                    for (int i = 0; i < Pixels && dy == size - 1 && dx == size - 1; ++i)
                        __builtin_prefetch(values + i * group.pixel + lead);
                    for (int i = 0; i < Pixels; ++i) {
                        const Vector value = hn::LoadU(d, values + i * group.pixel);
                        for (int few = 0; few < Few; ++few)
                            sums[few][i] = hn::MulAdd(value, weights[few], sums[few][i]);
                    }
                }
        packed += lanes;
    }
    HWY_UNROLL(3)
    for (int few = 0; few < Few; ++few) {
        HWY_UNROLL(8)
        for (int i = 0; i < Pixels; ++i)
            results[few * depth * height * width + x + i] = hn::ReduceSum(d, sums[few][i]);
    }
}

template <int Pixels, int Few>
HWY_NOINLINE void narrowRow(const NarrowArrays& arrays, const NarrowShape& shape, const float* packed, Index sample,
                            Index z, Index y, float* results) {
    const Index width = arrays.image.width;
    const Index size = arrays.filter.size;
    // The last block overlaps the one before it, since single pixels are slow.
    const Index last = width - shape.margin - Pixels;
    for (Index x = 0; x < width; ++x) {
        if (last >= shape.margin && x >= shape.margin && x < width - shape.margin) {
            x = std::min(x, last);
            narrowPixels<Pixels, Few>(arrays, shape, packed, sample, z, y, x, {0, size}, results);
            x += Pixels - 1;
        } else {
            const Range columns{std::max<Index>(shape.margin - x, 0), std::min(size, width + shape.margin - x)};
            narrowPixels<1, Few>(arrays, shape, packed, sample, z, y, x, columns, results);
        }
    }
}

inline void narrow(const NarrowArrays& arrays, const float* weights, const Epilogue& epilogue) {
    const NarrowShape shape(arrays.image, arrays.filter);
    packNarrow(arrays, shape, weights);
    parallelFor(arrays.image.rows(), [&](Range rows) HWY_ATTR {
        const auto [batch, depth, height, width] = arrays.image;
        constexpr std::array kernels{narrowRow<8, 1>, narrowRow<6, 2>, narrowRow<4, 3>};
        for (Index row = rows.begin; row < rows.end; ++row)
            for (Index few = 0, sample = row / height / depth, z = row / height % depth, y = row % height;
                 few < shape.few; ++few) {
                float* results = arrays.narrow + (((sample * shape.few + few) * depth + z) * height + y) * width;
                if (few % 3 == 0)
                    kernels[std::min<Index>(shape.few - few, 3) - 1](
                        arrays, shape, arrays.scratch + few * shape.taps * shape.many, sample, z, y, results);
                const float bias = epilogue.bias != nullptr ? epilogue.bias[few] : 0;
                for (Index x = 0; x < width; ++x)
                    results[x] = std::max(results[x] + bias, epilogue.slope * (results[x] + bias));
            }
    });
}

/// Adds the products of some rows to `totals`.
template <int Size>
HWY_NOINLINE void correlateRows(const NarrowArrays& arrays, const NarrowShape& shape, const float* planes, Range rows,
                                float* totals) {
    const auto [batch, depth, height, width] = arrays.image;
    for (Index row = rows.begin; row < rows.end; ++row)
        for (Index first = 0; first < shape.many; first += lanes) {
            const Group group = arrays.wide[first / lanes];
            const float* values =
                group.data + row / (depth * height) * group.sample + row % (depth * height) * width * group.pixel;
            const auto addTo = [&](Index line, Vector sum) HWY_ATTR {
                float* total = totals + line * shape.many + first;
                hn::StoreU(hn::Add(hn::LoadU(d, total), sum), d, total);
            };
            for (Index few = 0; few < shape.few; ++few)
                for (Index dz = 0; dz < arrays.filter.depth; ++dz) {
                    const float* corner =
                        planes + shape.corner(arrays.image, row) + few * shape.plane + dz * shape.slice;
                    Vector sums[Size * Size];
                    hwy::ZeroBytes<sizeof sums>(sums);
                    Vector plain = hn::Zero(d);
                    // Each narrow value is broadcast once, and meets the last `Size` wide ones.
                    Vector recent[Size];
                    hwy::ZeroBytes<sizeof recent>(recent);
                    const auto pass = [&](Index x, Vector value) HWY_ATTR {
                        for (int dx = Size - 1; dx > 0; --dx)
                            recent[dx] = recent[dx - 1];
                        recent[0] = value;
                        plain = hn::Add(plain, value);
                        for (int dy = 0; dy < Size; ++dy) {
                            const Vector factor = hn::Set(d, corner[dy * shape.row + x]);
                            for (int dx = 0; dx < Size; ++dx)
                                sums[dy * Size + dx] = hn::MulAdd(factor, recent[dx], sums[dy * Size + dx]);
                        }
                    };
                    HWY_UNROLL(3)
                    for (Index x = 0; x < width; ++x) {
                        __builtin_prefetch(values + x * group.pixel + lead);
                        pass(x, hn::LoadU(d, values + x * group.pixel));
                    }
                    for (int beyond = 0; beyond < Size - 1; ++beyond)
                        pass(width + beyond, hn::Zero(d));
                    for (int tap = 0; tap < Size * Size; ++tap)
                        addTo(few * shape.taps + dz * Size * Size + tap, sums[tap]);
                    if (few == 0 && dz == 0)
                        addTo(shape.few * shape.taps, plain);
                }
        }
}

inline void correlate(const NarrowArrays& arrays, Index threads, float* weightGradient, float* wideSums) {
    const NarrowShape shape(arrays.image, arrays.filter);
    float* planes = arrays.scratch + threads * shape.weights;
    copyWithBorder(arrays, shape, planes);
    parallelFor(threads, [&](Range parts) {
        for (Index part = parts.begin; part < parts.end; ++part) {
            float* totals = arrays.scratch + part * shape.weights;
            std::fill_n(totals, shape.weights, 0);
            const Range rows = shareOf(arrays.image.rows(), part, threads);
            (arrays.filter.size == 1 ? correlateRows<1> : correlateRows<3>)(arrays, shape, planes, rows, totals);
        }
    });

    float* totals = arrays.scratch;
    for (Index part = 1; part < threads; ++part)
        std::transform(totals, totals + shape.weights, totals + part * shape.weights, totals, std::plus());
    for (Index few = 0; few < shape.few; ++few)
        for (Index tap = 0; tap < shape.taps; ++tap)
            for (Index many = 0; many < shape.many; ++many)
                weightGradient[arrays.filter.at(few, many, tap)] = *totals++;
    std::copy_n(totals, wideSums != nullptr ? shape.many : 0, wideSums);
}
