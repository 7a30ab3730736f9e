#include "elsa/learned/detail/Assessment.h"

#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Mirrored.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

constexpr Index tile = 8;

/// Whole slices if they are small, and else equal parts of them.
Index squareSize(const std::vector<SplitSlab>& slabs, Index most) {
    const Index side = std::min(slabs[0].parts.shape(2), slabs[0].parts.shape(3));
    return side / ceilDiv(side, most);
}

/// The circle that every view sees, with a margin.
bool inField(const SplitSlab& slab, double y, double x) {
    const auto height = static_cast<double>(slab.parts.shape(2));
    const auto width = static_cast<double>(slab.parts.shape(3));
    return std::hypot(y - (height - 1) / 2, x - (width - 1) / 2) < 0.47 * std::max(width, 4.0);
}

/// Squares that do not overlap, from all heights and all parts of the field.
std::vector<Place> spreadSquares(const std::vector<SplitSlab>& slabs, Index size, Index pixels) {
    std::vector<Place> all;
    for (Index slab = 0; slab < std::ssize(slabs); ++slab)
        for (Index z = slabs[slab].slices->begin; z < slabs[slab].slices->end; ++z)
            for (Index top = 0; top + size <= slabs[slab].parts.shape(2); top += size)
                for (Index left = 0; left + size <= slabs[slab].parts.shape(3); left += size)
                    if (inField(slabs[slab], top + size / 2.0, left + size / 2.0))
                        all.push_back({slab, z, top, left});
    const Index total = std::ssize(all);
    const Index count = std::clamp<Index>(pixels / (size * size), 1, total);
    // A step near the golden share of the list falls into no rhythm with its rows.
    auto step = static_cast<Index>(0.618 * total) + 1;
    while (std::gcd(step, total) != 1)
        ++step;
    std::vector<Place> chosen;
    chosen.reserve(count);
    for (Index i = 0; i < count; ++i)
        chosen.push_back(all[(total / 2 + i * step) % total]);
    return chosen;
}

/// A square of (z, y, x) with its neighbouring slices.
Array cut(const Array& volume, const Place& place, Index size, Index neighbours) {
    Array stack({2 * neighbours + 1, size, size});
    for (Index c = 0; c < stack.shape(0); ++c)
        for (Index y = 0; y < size; ++y)
            std::copy_n(&volume(mirrored(place.z + c - neighbours, volume.shape(0)), place.top + y, place.left), size,
                        &stack(c, y, 0));
    return stack;
}

/// The splits of one square, each with its neighbouring slices.
struct Stacks {
    Stacks(const SplitSlab& slab, const Place& place, Index size, Index neighbours) {
        for (Index split = 0; split < slab.parts.shape(0); ++split)
            splits.push_back(cut(slab.parts.slice(split), place, size, neighbours));
        mean = std::accumulate(splits.begin() + 1, splits.end(), splits[0]) * (1.0F / splits.size());
    }

    std::vector<Array> splits;
    Array mean;
};

/// The middle slice of a stack.
Array denoised(ml::Model<float>& network, const Array& stack, const Noise2InverseOptions& options) {
    Array twice({2, stack.shape(0), stack.shape(1), stack.shape(2)});
    twice.slice(0).assign(stack);
    twice.slice(1).assign(stack);
    std::vector<SplitSlab> slab;
    slab.push_back({std::move(twice), Range{options.neighbours, options.neighbours + 1}});
    return Noise2Inverse(std::move(slab), options).apply(network).slice(0);
}

bool isHeld(Index row, Index column, Index z, Index period) {
    return (column + 3 * row + z) % period == 0;
}

/// Sums of products over the pixels in the field.
class FieldSum {
public:
    FieldSum(const SplitSlab& slab, const Place& place, Index size) : mask_({size, size}) {
        for (Index y = 0; y < size; ++y)
            for (Index x = 0; x < size; ++x)
                mask_[y * size + x] = inField(slab, place.top + y, place.left + x) ? 1 : 0;
    }

    double operator()(const Array& a, const Array& b) const { return dot(Array(a) *= mask_, b); }
    double count() const { return dot(mask_, mask_); }

private:
    Array mask_;
};

/// The splits with alternating signs: noise like that of their mean, and of all such sums the one with the fewest
/// streaks.
Array alternating(const Stacks& stacks) {
    const std::size_t used = stacks.splits.size() / 2 * 2;
    Array sum(stacks.mean.shape());
    for (std::size_t i = 0; i < used; i += 2)
        sum += stacks.splits[i] - stacks.splits[i + 1];
    return sum * static_cast<float>(1 / std::sqrt(used * stacks.splits.size()));
}

/// A figure and its standard error.
struct Measure {
    double value, doubt;
};

/// The relative error of the mean square of so many pixels of FBP's noise, whose neighbours are not independent.
double doubtOfPower(double pixels) {
    return std::sqrt(3 / pixels);
}

/// The power of FBP's noise. The differences of the splits show it whatever its kind, but count the streaks of few
/// views in. The fresh noise has no streaks, but is too strong for a detector that blurs its noise.
Measure noisePower(double ofAll, double ofAlternating, Measure fresh, double pixels) {
    // With alternating signs the streaks are those of twice the views, which leaves a few tenths of their power.
    const double excess = ofAll - ofAlternating;
    const double chance = doubtOfPower(pixels) * ofAlternating;
    const double streaks = excess > 0 ? excess * excess * excess / (excess * excess + chance * chance) : 0;
    const double value = std::max(ofAll - 1.3 * streaks, 0.0);
    const double doubt =
        std::hypot(0.75 * chance, 0.15 * streaks, std::max(value - fresh.value - 2 * fresh.doubt, 0.0));
    const double weight = doubt * doubt / (doubt * doubt + fresh.doubt * fresh.doubt);
    if (!(weight > 0) || fresh.value > ofAlternating + 3 * std::hypot(chance, fresh.doubt))
        return {std::max(value, 0.5 * ofAlternating), doubt};
    return {std::lerp(value, fresh.value, weight), std::sqrt(weight) * fresh.doubt};
}

/// The error is the scatter that noise causes in the network's output, plus the detail that it loses. Stein's estimate
/// of their sum is a small difference of large sums, and may even be negative; the scatter is measured well, and a
/// trained network loses about half as much in detail. This is the mean of the error's logarithm under both.
double likelyError(Measure stein, double scatter) {
    const double lowest = std::log(std::max(scatter, stein.doubt / 100));
    const double highest = std::max(std::log(std::max(stein.value, 0.0) + 5 * stein.doubt), lowest + 1);
    std::vector<std::pair<double, double>> odds;
    for (int i = 0; i <= 2000; ++i) {
        const double error = std::lerp(lowest, highest, i / 2000.0);
        // Student's distribution, whose tails let a clear measurement win.
        const double prior = -2 * std::log1p(std::pow((error - lowest - std::log(1.5)) / 0.25, 2) / 3);
        odds.emplace_back(prior - std::pow((std::exp(error) - stein.value) / stein.doubt, 2) / 2, error);
    }
    const double best = std::ranges::max(odds).first;
    double sum = 0;
    double total = 0;
    for (const auto& [logarithm, error] : odds) {
        sum += std::exp(logarithm - best) * error;
        total += std::exp(logarithm - best);
    }
    return std::exp(sum / total);
}

} // namespace

HeldOut::HeldOut(SharedSlabs slabs, const Noise2InverseOptions& options, Index pixels)
    : slabs_(std::move(slabs)), options_(options), size_(squareSize(*slabs_, 128)),
      squares_(spreadSquares(*slabs_, size_, pixels)) {
    options_.symmetric = false;
    Index all = 0;
    for (const SplitSlab& slab : *slabs_)
        all += slab.slices->size() * slab.parts.shape(2) * slab.parts.shape(3);
    period_ = all >= 4 * std::ssize(squares_) * size_ * size_ ? 4 : 8;
}

void HeldOut::weigh(const Place& corner, Index size, float* weights) const {
    std::fill_n(weights, size * size, 1);
    const Index side = size_ / tile * tile;
    for (const Place& square : squares_) {
        if (square.slab != corner.slab || square.z != corner.z)
            continue;
        for (Index y = std::max(corner.top, square.top); y < std::min(corner.top + size, square.top + side); ++y)
            for (Index x = std::max(corner.left, square.left); x < std::min(corner.left + size, square.left + side);
                 ++x)
                if (side >= 4 * tile && isHeld((y - square.top) / tile, (x - square.left) / tile, square.z, period_))
                    weights[(y - corner.top) * size + x - corner.left] = 0;
    }
}

std::vector<double> HeldOut::losses(ml::Model<float>& network) const {
    const Index tiles = size_ / tile;
    std::vector<double> all;
    for (const Place& square : tiles >= 4 ? squares_ : std::vector<Place>()) {
        const Stacks stacks((*slabs_)[square.slab], square, size_, options_.neighbours);
        const auto count = static_cast<float>(stacks.splits.size());
        std::vector<double> sums(tiles * tiles);
        for (const Array& target : stacks.splits) {
            const Array others = (stacks.mean * count - target) * (1 / (count - 1));
            const Array error = denoised(network, others, options_) - target.slice(options_.neighbours);
            for (Index y = 0; y < tiles * tile; ++y)
                for (Index x = 0; x < tiles * tile; ++x)
                    sums[y / tile * tiles + x / tile] +=
                        std::pow(error[y * size_ + x] / options_.normalization->spread, 2);
        }
        for (Index i = 0; i < tiles * tiles; ++i)
            if (isHeld(i / tiles, i % tiles, square.z, period_))
                all.push_back(sums[i] / (count * tile * tile));
    }
    return all;
}

Assessment assess(ml::Model<float>& network, const std::vector<SplitSlab>& slabs, const Noise2InverseOptions& options,
                  const FreshNoise& noise, Index pixels, std::optional<double> strength, const Pool& pool) {
    const Index size = squareSize(slabs, 256);
    const Index middle = options.neighbours;
    const std::vector<Place> squares = spreadSquares(slabs, size, pixels / pool.parts);
    const auto fresh = [&](Place place) {
        place.z %= noise.slices.shape(0);
        return cut(noise.slices, place, size, middle);
    };

    std::array<double, 4> measures{};
    double &count = measures[0], &ofAll = measures[1], &ofAlternating = measures[2], &ofFresh = measures[3];
    for (const Place& place : squares) {
        const Stacks stacks(slabs[place.slab], place, size, middle);
        const FieldSum sum(slabs[place.slab], place, size);
        const auto power = [&](const Array& stack) { return sum(stack.slice(middle), stack.slice(middle)); };
        for (const Array& split : stacks.splits)
            ofAll += power(split - stacks.mean) / (stacks.splits.size() * (stacks.splits.size() - 1.0));
        ofAlternating += power(alternating(stacks));
        ofFresh += power(fresh(place));
        count += sum.count();
    }
    pool.sum(measures);
    const auto [power, doubt] =
        noisePower(ofAll, ofAlternating, {ofFresh, ofFresh * std::hypot(noise.doubt, doubtOfPower(count))}, count);
    const bool streaks = ofAlternating > 1.15 * power && ofAlternating > ofFresh;

    // How much the network changes, how much of the noise it lets through, and how much that moves its output.
    constexpr float nudge = 0.25;
    std::array<double, 3> effects{};
    auto& [change, passed, scatter] = effects;
    for (const Place& place : squares) {
        const Stacks stacks(slabs[place.slab], place, size, middle);
        const FieldSum sum(slabs[place.slab], place, size);
        const Array probe = streaks ? fresh(place) : alternating(stacks);
        const Array result = denoised(network, stacks.mean, options);
        const Array removed = stacks.mean.slice(middle) - result;
        change += sum(removed, removed);
        const Array response = (denoised(network, stacks.mean + probe * nudge, options) - result) * (1 / nudge);
        passed += sum(probe.slice(middle), response);
        scatter += sum(response, response);
    }
    pool.sum(effects);
    for (double* effect : {&passed, &scatter})
        *effect *= power / (streaks ? ofFresh : ofAlternating);
    debug("noise power {:.4e}: {:.4e} by all splits, {:.4e} by alternating ones, {:.4e} by the views; the network "
          "changes {:.4e} and passes {:.4e}, with a scatter of {:.4e}",
          power / count, ofAll / count, ofAlternating / count, ofFresh / count, change / count, passed / count,
          scatter / count);
    if (power <= 0 || change <= 0)
        return {strength.value_or(change > 0 ? 0 : 1), 0};

    const double left =
        likelyError({change - power + 2 * passed, std::hypot(doubt, power * doubtOfPower(count))}, scatter);
    // Near 1 the best share is within the estimate's own error.
    const double best = std::clamp((power - passed) / change, 0.0, 1.0);
    const double share = strength.value_or(best > 0.9 ? 1 : best);
    const double error = std::pow(1 - share, 2) * power + 2 * share * (1 - share) * passed + share * share * left;
    return {share, 10 * std::log10(power / std::max(error, 1e-4 * power))};
}

double signalShare(const Array& parts, Index z) {
    const Array mean = meanOfSplits(parts, z);
    const FieldSum sum({parts.reshaped(parts.descriptor())}, {}, std::min(mean.shape(0), mean.shape(1)));
    const auto splits = static_cast<double>(parts.shape(0));
    double noise = 0;
    for (Index split = 0; split < parts.shape(0); ++split) {
        const Array difference = parts.slice(split).slice(z) - mean;
        noise += sum(difference, difference) / (splits * (splits - 1));
    }
    const double all = sum(mean, mean) - std::pow(sum(mean, Array(mean.shape()).fill(1)), 2) / sum.count();
    return all > 0 ? 1 - noise / all : 1;
}

Array meanOfSplits(const Array& parts, Index z) {
    Array mean({parts.shape(2), parts.shape(3)});
    for (Index split = 0; split < parts.shape(0); ++split)
        mean += parts.slice(split).slice(z);
    return std::move(mean *= 1.0F / parts.shape(0));
}

} // namespace elsa::detail
