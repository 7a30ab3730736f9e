// A part of Kernels.cpp: 3 x 3 convolution by Winograd's F(4 x 4, 3 x 3), with a quarter of the multiplications.
//
// Vectors run along the channels. A task takes a block of tiles through all three stages, so that what lies between
// them stays in the second cache: the inputs' transform (36, input group, tile, lane), 36 matrix products into
// (36, output group, tile, lane), and the outputs' transform. Packed weights are (chunk, 36, input, chunk of outputs).
//
// In 3D a block moves along z. It keeps the transforms of three slices, and the products sum over them, so each slice
// is transformed once. The weights of the three slices follow each other, as if they were further inputs.
//
// The data gradient is the same convolution with the flipped filter. The weights' gradient is that convolution's own,
// with the layer's input in the place of an output gradient. So one backward pass transforms the gradient once, for
// both, and finds the input in the cache when it masks a ReLU.

inline constexpr Index tileRows = 12;
inline constexpr Index maxBlock = 48;

/// The 36 planes lie a cache line more than their size apart, or they would share the cache's sets.
inline Index planeStride(Index size) {
    return roundUp(size, 16) | 16;
}

inline Index packedPlane(const Filter& filter) {
    return planeStride(filter.depth * filter.inputs * chunkWidth(filter.outputs) * lanes);
}

/// In one slice of all samples.
inline Index tileCount(const Image& image) {
    return image.batch * ceilDiv(image.height, 4) * ceilDiv(image.width, 4);
}

inline WinogradPlan planWinograd(const Image& image, const Filter& filter, Index threads) {
    const Index chunk = chunkWidth(filter.outputs) * lanes;
    const Index chunks = filter.outputs / chunk;
    const Index tiles = tileCount(image) * image.depth;
    const Index weights = filter.depth * filter.inputs * filter.outputs;
    WinogradPlan plan{image, filter};
    // Splitting the channels repeats the inputs' transform. That is the cheaper way if the weights outweigh the tiles.
    const Index byTiles = std::clamp<Index>(tiles / std::max(tileRows, filter.outputs), 1, threads);
    plan.channelParts = std::gcd(chunks, std::max<Index>(threads / byTiles, 1));
    plan.alongDepth = image.depth > 1 && tileCount(image) < 4 * tileRows * threads;
    plan.tileParts = std::min(threads / plan.channelParts, plan.alongDepth ? image.depth : tileCount(image));
    // The larger the weights, the more tiles should share one trip through them.
    plan.block = weights <= 4096 ? tileRows : weights <= 16384 ? 2 * tileRows : maxBlock;
    plan.packedSize = chunks * 36 * packedPlane(filter);
    plan.taskSize = 36 * (filter.depth * planeStride(plan.block * filter.inputs) + planeStride(plan.block * chunk));
    plan.sumsSize = plan.packedSize + roundUp(filter.inputs, 16);
    return plan;
}

/// Calls `visit(input, first output, first tap, offset into the packed weights)` for each vector of outputs.
template <class F>
void forEachWeightVector(const Filter& filter, const F& visit) {
    const Index width = chunkWidth(filter.outputs);
    const Index plane = packedPlane(filter);
    const Index inputs = filter.depth * filter.inputs;
    const auto part = [&](Range rows) HWY_ATTR {
        for (Index row = rows.begin; row < rows.end; ++row) {
            const Index chunk = row / inputs;
            const Index input = row % inputs;
            for (Index j = 0; j < width; ++j)
                visit(input % filter.inputs, (chunk * width + j) * lanes, input / filter.inputs * 9,
                      chunk * 36 * plane + (input * width + j) * lanes);
        }
    };
    parallelFor(filter.outputs / (width * lanes) * inputs, part, 32);
}

inline void packWinograd(const Filter& filter, const float* weights, float* packed) {
    const Index plane = packedPlane(filter);
    const hn::RebindToSigned<decltype(d)> di;
    const auto apart = static_cast<std::int32_t>(filter.at(0, 1, 0) - filter.at(0, 0, 0));
    forEachWeightVector(filter, [&](Index input, Index output, Index first, Index offset) HWY_ATTR {
        const auto offsets = hn::Mul(hn::Iota(di, 0), hn::Set(di, apart));
        transformTile<WeightTransform>(
            [&](int y, int x) HWY_ATTR {
                return hn::GatherIndex(d, weights + filter.at(input, output, first + Index{3} * y + x), offsets);
            },
            [&](int y, int x, Vector value) HWY_ATTR { hn::StoreU(value, d, packed + offset + (6 * y + x) * plane); });
    });
}

inline void unpackGradients(const WinogradPlan& plan, const WinogradArrays& arrays) {
    const Filter& filter = plan.filter;
    const Index plane = packedPlane(filter);
    forEachWeightVector(filter, [&](Index input, Index output, Index first, Index offset) HWY_ATTR {
        HWY_ALIGN float taps[9][lanes];
        const auto total = [&](int y, int x) HWY_ATTR {
            Vector sum = hn::Zero(d);
            for (Index part = 0; part < plan.tileParts; ++part)
                sum = hn::Add(sum, hn::LoadU(d, arrays.sums + part * plan.sumsSize + offset + (6 * y + x) * plane));
            return sum;
        };
        transformTile<WeightTransposed>(total, [&](int y, int x, Vector value)
                                                   HWY_ATTR { hn::Store(value, d, taps[3 * y + x]); });
        // A backward filter has its outputs side by side, each with its taps reversed.
        float* target = arrays.weightGradient + filter.at(input, output, first + 8);
        for (Index lane = 0; lane < lanes; ++lane)
            for (Index tap = 0; tap < 9; ++tap)
                target[9 * filter.depth * lane + 8 - tap] = taps[tap][lane];
    });
    for (Index channel = 0; arrays.biasGradient != nullptr && channel < filter.inputs; ++channel) {
        arrays.biasGradient[channel] = 0;
        for (Index part = 0; part < plan.tileParts; ++part)
            arrays.biasGradient[channel] += arrays.sums[part * plan.sumsSize + plan.packedSize + channel];
    }
}

/// One task of a pass.
template <int Width>
class WinogradTask {
public:
    WinogradTask(const WinogradPlan& plan, const WinogradArrays& arrays, Index task)
        : plan_(plan), arrays_(arrays), image_(plan.image), groups_(plan.filter.inputs / lanes),
          inputPlane_(planeStride(plan.block * plan.filter.inputs)), chunkPlane_(planeStride(plan.block * chunk)),
          packedPlane_(packedPlane(plan.filter)), inputs_(arrays.scratch + task * plan.taskSize),
          products_(inputs_ + plan.filter.depth * 36 * inputPlane_),
          sums_(arrays.sums != nullptr ? arrays.sums + task / plan.channelParts * plan.sumsSize : nullptr),
          chunks_(shareOf(plan.filter.outputs / chunk, task % plan.channelParts, plan.channelParts)),
          all_{0, tileCount(image_)}, slices_{0, image_.depth} {
        Range& shared = plan.alongDepth ? slices_ : all_;
        shared = shareOf(shared.end, task / plan.channelParts, plan.tileParts);
    }

    void run() {
        float* biasSums = arrays_.biasGradient != nullptr && chunks_.begin == 0 ? sums_ + plan_.packedSize : nullptr;
        std::fill_n(biasSums, biasSums != nullptr ? plan_.filter.inputs : 0, 0);
        const Index across = ceilDiv(image_.width, 4);
        const Index down = ceilDiv(image_.height, 4);
        Tile next{all_.begin / across / down, all_.begin / across % down * 4, all_.begin % across * 4};
        const auto listNextBlock = [&] {
            for (Index t = 0; t < plan_.block; ++t) {
                tiles_[plan_.block + t] = next;
                if (next.x += 4; next.x >= image_.width)
                    next = next.y + 4 < image_.height ? Tile{next.sample, next.y + 4, 0} : Tile{next.sample + 1, 0, 0};
            }
        };
        listNextBlock();
        for (Index first = all_.begin; first < all_.end; first += plan_.block) {
            count_ = std::min(plan_.block, all_.end - first);
            std::copy_n(&tiles_[plan_.block], plan_.block, tiles_.begin());
            listNextBlock();
            const Index reach = plan_.filter.depth / 2;
            Index ready = std::max<Index>(slices_.begin - reach, 0);
            for (z_ = slices_.begin; z_ < slices_.end; ++z_) {
                lookAhead();
                for (; ready < std::min(z_ + reach + 1, image_.depth); ++ready)
                    biasSums != nullptr&& ready >= slices_.begin&& ready < slices_.end
                        ? transformInputs<true>(ready, biasSums)
                        : transformInputs<false>(ready, nullptr);
                finishSlice(first > all_.begin || z_ > slices_.begin);
            }
        }
    }

private:
    static constexpr Index chunk = Width * lanes;
    /// That of one vector of a tile, as `Lookahead` counts it.
    static constexpr Index transformWork = 128;

    struct Tile {
        Index sample, y, x;
    };

    /// Calls `work(offset, has)` for a square of pixels. `has(y, x)` says which of them lie inside the image; for most
    /// squares it is a constant.
    template <class F>
    HWY_INLINE void onSquare(const Group& group, const Tile& tile, Index z, Index margin, const F& work) const {
        const Index top = tile.y - margin;
        const Index left = tile.x - margin;
        const Index height = image_.height;
        const Index width = image_.width;
        const Index corner = tile.sample * group.sample + ((z * height + top) * width + left) * group.pixel;
        const auto offset = [corner, row = width * group.pixel, pixel = group.pixel](int y, int x) {
            return corner + y * row + x * pixel;
        };
        if (top >= 0 && left >= 0 && tile.y + 4 + margin <= height && tile.x + 4 + margin <= width)
            work(offset, [](int, int) { return true; });
        else
            work(offset, [=](int y, int x) {
                return static_cast<std::uint64_t>(top + y) < static_cast<std::uint64_t>(height) &&
                       static_cast<std::uint64_t>(left + x) < static_cast<std::uint64_t>(width);
            });
    }

    /// `started` says whether the sums hold anything yet.
    void finishSlice(bool started) {
        const Index depth = plan_.filter.depth;
        for (Index index = chunks_.begin; index < chunks_.end; ++index) {
            if (sums_ != nullptr) {
                float* totals = sums_ + index * 36 * packedPlane_;
                std::fill_n(totals, !started && depth > 1 ? 36 * packedPlane_ : 0, 0);
                transformLayerInputs(index);
                for (Index tap = taps().begin; tap < taps().end; ++tap)
                    correlate(inputsOf(z_ + tap - depth / 2), totals + tap * plan_.filter.inputs * chunk, started);
            }
            if (!arrays_.outputs.empty()) {
                multiply(index);
                arrays_.halved.empty() ? transformOutputs<false>(index) : transformOutputs<true>(index);
            }
        }
    }

    /// Where the transform of a slice lies.
    float* inputsOf(Index z) const { return inputs_ + z % plan_.filter.depth * 36 * inputPlane_; }

    /// Where a chunk's products lie, and how far apart their planes are. The last ones overwrite the inputs' transform,
    /// which is then in the first cache.
    std::pair<float*, Index> productsOf(Index index) const {
        const bool inPlace = plan_.filter.depth == 1 && index + 1 == chunks_.end && Width <= groups_;
        return inPlace ? std::pair{inputs_, inputPlane_} : std::pair{products_, chunkPlane_};
    }

    /// The filter's slices that lie within the image.
    Range taps() const {
        const Index reach = plan_.filter.depth / 2;
        return {z_ < reach ? 1 : 0, plan_.filter.depth - (z_ + reach < image_.depth ? 0 : 1)};
    }

    template <bool Summed>
    HWY_NOINLINE HWY_FLATTEN void transformInputs(Index z, float* biasSums) {
        const Index plane = inputPlane_;
        float* inputs = inputsOf(z);
        for (Index t = 0; t < count_; ++t)
            for (Index g = 0; g < groups_; ++g) {
                ahead_.advance(transformWork);
                const float* data = arrays_.inputs[g].data;
                float* target = inputs + (g * plan_.block + t) * lanes;
                Vector sum = hn::Zero(d);
                onSquare(arrays_.inputs[g], tiles_[t], z, 1, [&](auto offset, auto has) HWY_ATTR {
                    const auto load = [&](int y, int x) HWY_ATTR {
                        const Vector value = has(y, x) ? hn::LoadU(d, data + offset(y, x)) : hn::Zero(d);
                        if (Summed && y >= 1 && y <= 4 && x >= 1 && x <= 4)
                            sum = hn::Add(sum, value);
                        return value;
                    };
                    transformTile<InputTransform>(load, [&](int y, int x, Vector value) HWY_ATTR {
                        hn::StoreU(value, d, target + (6 * y + x) * plane);
                    });
                });
                if constexpr (Summed)
                    hn::StoreU(hn::Add(hn::LoadU(d, biasSums + g * lanes), sum), d, biasSums + g * lanes);
            }
    }

    HWY_NOINLINE HWY_FLATTEN void transformLayerInputs(Index index) {
        const Index plane = chunkPlane_;
        for (Index t = 0; t < count_; ++t)
            for (Index j = 0; j < Width; ++j) {
                const Group& group = arrays_.layerInputs[index * Width + j];
                ahead_.advance(transformWork);
                const float* data = group.data;
                float* target = products_ + t * chunk + j * lanes;
                onSquare(group, tiles_[t], z_, 0, [&](auto offset, auto has) HWY_ATTR {
                    transformTile<OutputTransposed>(
                        [&](int y, int x)
                            HWY_ATTR { return has(y, x) ? hn::LoadU(d, data + offset(y, x)) : hn::Zero(d); },
                        [&](int y, int x, Vector value)
                            HWY_ATTR { hn::StoreU(value, d, target + (6 * y + x) * plane); });
                });
            }
    }

    template <bool Halved>
    HWY_NOINLINE HWY_FLATTEN void transformOutputs(Index index) {
        const auto [products, plane] = productsOf(index);
        for (Index t = 0; t < count_; ++t)
            for (Index j = 0; j < Width; ++j) {
                const Group& group = arrays_.outputs[index * Width + j];
                ahead_.advance(transformWork);
                const Finisher finisher(group, arrays_.epilogue, index * chunk + j * lanes);
                const float* source = products + (j * plan_.block + t) * lanes;
                const Group half = Halved ? arrays_.halved[index * Width + j] : Group{};
                const Tile tile = tiles_[t];
                const Index across = image_.width / 2;
                const Index corner = tile.sample * half.sample + (tile.y / 2 * across + tile.x / 2) * half.pixel;
                // The tile comes column by column.
                Vector largest[2]{hn::Zero(d), hn::Zero(d)};
                onSquare(group, tile, z_, 0, [&](auto offset, auto has) HWY_ATTR {
                    const auto store = [&](int y, int x, Vector value) HWY_ATTR {
                        if (!has(y, x))
                            return;
                        value = finisher.store(value, offset(y, x));
                        largest[y / 2] = x % 2 + y % 2 == 0 ? value : hn::Max(largest[y / 2], value);
                        if (Halved && x % 2 + y % 2 == 2)
                            hn::StoreU(largest[y / 2], d, half.data + corner + (y / 2 * across + x / 2) * half.pixel);
                    };
                    transformTile<OutputTransform>(
                        [&](int y, int x) HWY_ATTR { return hn::LoadU(d, source + (6 * y + x) * plane); }, store);
                });
            }
    }

    /// Lists the pixels of some tiles. With a margin, it leaves out the column that the tile before has read.
    void fetchLater(std::span<const Group> groups, Range tiles, Index z, Index margin) {
        for (std::size_t g = 0; g < groups.size() && z < image_.depth; ++g) {
            const Group& group = groups[g];
            if (g > 0 && group.data == groups[g - 1].data + lanes)
                continue;
            for (Index t = tiles.begin, count = 0; t < tiles.end; t += count) {
                const auto [sample, top, left] = tiles_[t];
                count = std::min(tiles.end - t, ceilDiv(image_.width - left, 4));
                const float* slice =
                    group.data + sample * group.sample + z * image_.height * image_.width * group.pixel;
                for (Index y = std::max<Index>(top - margin, 0); y < std::min(top + 4 + margin, image_.height); ++y)
                    ahead_.add(slice + (y * image_.width + left + margin) * group.pixel, 4 * count * group.pixel);
            }
        }
    }

    /// While a slice of a block is computed, its outputs are fetched, and then what the next one reads.
    void lookAhead() {
        ahead_.clear();
        // Small tensors stay in the second cache.
        if (tileCount(image_) * image_.depth * (plan_.filter.inputs + plan_.filter.outputs) <= 1 << 14)
            return;
        const bool deeper = z_ + 1 < slices_.end, ownPixels = plan_.channelParts == 1;
        const Range next = deeper ? Range{0, count_} : Range{plan_.block, 2 * plan_.block};
        const Index z = deeper ? z_ + 1 : slices_.begin;
        if (ownPixels)
            fetchLater(arrays_.outputs, {0, count_}, z_, 0);
        fetchLater(arrays_.inputs, next, z + plan_.filter.depth / 2, 1);
        if (ownPixels)
            fetchLater(arrays_.layerInputs, next, z, 0);
        const Index passes = (sums_ != nullptr ? 1 : 0) + (arrays_.outputs.empty() ? 0 : 1);
        const Index ofOutput = transformWork + 36 * plan_.filter.inputs * taps().size();
        ahead_.spreadOver(count_ * (groups_ * transformWork + passes * chunks_.size() * Width * ofOutput));
    }

    /// The rows after a short block's last tile are computed too, from stale values, and never read.
    HWY_NOINLINE void multiply(Index index) {
        const float* packed = arrays_.packed + index * 36 * packedPlane_;
        constexpr int rows = std::min<int>(tileRows, (manyRegisters ? 24 : 12) / Width);
        const auto [products, plane] = productsOf(index);
        const Index groupStride = plan_.block * lanes;
        const Index reach = plan_.filter.depth / 2;
        const Range used = taps();
        std::array<const float*, 3> slices{};
        for (Index tap = used.begin; tap < used.end; ++tap)
            slices[tap] = inputsOf(z_ + tap - reach);
        for (Index point = 0; point < 36; ++point)
            for (Index t = 0; t < count_; t += rows) {
                Sums<rows, Width> sums;
                sums.clear();
                const float* vectors = packed + point * packedPlane_ + used.begin * groups_ * lanes * chunk;
                for (Index tap = used.begin; tap < used.end; ++tap) {
                    const float* numbers = slices[tap] + point * inputPlane_ + t * lanes;
                    for (Index g = 0; g < groups_; ++g, numbers += groupStride) {
                        ahead_.advance(rows * chunk);
                        HWY_UNROLL(2)
                        for (Index lane = 0; lane < lanes; ++lane, vectors += chunk)
                            sums.add(numbers + lane, lanes, vectors);
                    }
                }
                sums.store(products + point * plane + t * lanes, lanes, groupStride);
            }
    }

    HWY_NOINLINE void correlate(const float* inputs, float* totals, bool started) {
        constexpr int rows = std::min<int>(lanes, (manyRegisters ? 16 : 8) / Width);
        for (Index point = 0; point < 36; ++point)
            for (Index input = 0; input < groups_ * lanes; input += rows) {
                ahead_.advance(count_ * rows * Width);
                float* total = totals + point * packedPlane_ + input * chunk;
                Sums<rows, Width> sums;
                started ? sums.load(total) : sums.clear();
                const float* numbers =
                    inputs + point * inputPlane_ + input / lanes * plan_.block * lanes + input % lanes;
                const float* vectors = products_ + point * chunkPlane_;
                for (Index t = 0; t < count_; ++t)
                    sums.add(numbers + t * lanes, 1, vectors + t * chunk);
                sums.store(total);
            }
    }

    const WinogradPlan& plan_;
    const WinogradArrays& arrays_;
    Image image_;
    Index groups_, inputPlane_, chunkPlane_, packedPlane_;
    float* inputs_;
    float* products_;
    float* sums_;
    Range chunks_, all_, slices_;
    /// Of this block, and of the next.
    std::array<Tile, 2 * maxBlock> tiles_{};
    Lookahead ahead_;
    Index count_ = 0;
    Index z_ = 0;
};

inline void winograd(const WinogradPlan& plan, const WinogradArrays& arrays) {
    parallelFor(plan.tileParts * plan.channelParts, [&](Range tasks) {
        for (Index task = tasks.begin; task < tasks.end; ++task)
            withWidth(plan.filter.outputs, [&](auto width) { WinogradTask<width>(plan, arrays, task).run(); });
    });
    if (arrays.sums != nullptr)
        unpackGradients(plan, arrays);
}
