// Noise is what changes from one view to the next. So does the object, the more the fewer views there are, but never
// less than nothing: the quietest columns, which see air if any do, show the noise alone.

#include "elsa/preprocess/detail/Scanner.h"

#include "elsa/core/detail/Gaussian.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/RingEvidence.h"
#include "elsa/preprocess/detail/Statistics.h"

#include <array>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

constexpr Index lags = 5;

/// In the order of their angles, without those that are a copy of the one before.
std::vector<Index> distinctViews(const Array& lines, const std::vector<double>& angles) {
    std::vector<Index> order = orderOf(angles, 2 * pi);
    const auto same = [&](Index a, Index b) { return std::ranges::equal(lines.slice(a), lines.slice(b)); };
    order.erase(std::ranges::unique(order, same).begin(), order.end());
    return order;
}

/// For each column and lag: half the mean square of the noise's difference from the column so far to the right, over
/// the transmission. A beam that flickers drops out of that.
std::vector<std::array<double, lags>> variogramOf(const Array& lines, const std::vector<Index>& views, double scale) {
    const Index columns = lines.shape(2);
    std::vector<std::array<double, lags>> sums(columns);
    std::vector<double> light(columns);
    std::vector<float> bends(columns);
    std::array<std::vector<float>, 3> last;
    for (Index row = 0; row < lines.shape(1); ++row)
        for (std::size_t i = 0; i < views.size(); ++i) {
            std::ranges::rotate(last, last.begin() + 1);
            last[2].resize(columns);
            const float* line = &lines(views[i], row, 0);
            for (Index x = 0; x < columns; ++x)
                last[2][x] = std::exp(-std::clamp(static_cast<float>(scale) * line[x], -10.0F, 30.0F));
            if (i < 2)
                continue;
            for (Index x = 0; x < columns; ++x) {
                bends[x] = last[0][x] - 2 * last[1][x] + last[2][x];
                light[x] += last[1][x];
            }
            for (Index x = 0; x < columns; ++x)
                for (Index lag = 1; lag <= lags && x + lag < columns; ++lag)
                    sums[x][lag - 1] += std::pow(bends[x + lag] - bends[x], 2) / 12;
        }
    for (Index x = 0; x < columns; ++x)
        for (Index lag = 1; lag <= lags; ++lag)
            sums[x][lag - 1] = x + lag < columns ? sums[x][lag - 1] / ((light[x] + light[x + lag]) / 2) : NAN;
    return sums;
}

/// The mean over the pairs of quiet columns, and how many there are, by lag.
std::pair<std::array<double, lags>, std::array<double, lags>>
quietVariogram(const std::vector<std::array<double, lags>>& all, double samples) {
    const Index columns = std::ssize(all);
    // Of the pair of columns x and x + 2, which is steadier than that of neighbours under a blur.
    std::vector<double> levels;
    for (Index x = 0; x + 2 < columns; ++x)
        if (all[x][1] > 0)
            levels.push_back(all[x][1]);
    std::array<double, lags> means{}, counts{};
    if (levels.empty())
        return {means, counts};
    std::ranges::sort(levels);
    const double bar = levels[levels.size() / 50] * (1.15 + 10 / std::sqrt(samples));
    std::vector<bool> quiet(columns);
    for (Index x = 0; x + 2 < columns; ++x)
        if (all[x][1] > 0 && all[x][1] <= bar)
            quiet[x] = quiet[x + 2] = true;
    // A blur is mirrored at the detector's edge, and pixels there are often made up.
    quiet[0] = quiet[columns - 1] = false;
    for (Index lag = 1; lag <= lags; ++lag) {
        for (Index x = 0; x + lag < columns; ++x)
            if (quiet[x] && quiet[x + lag]) {
                means[lag - 1] += all[x][lag - 1];
                ++counts[lag - 1];
            }
        means[lag - 1] /= std::max(counts[lag - 1], 1.0);
    }
    return {means, counts};
}

/// The blur, and the variances of the blurred noise before it and of the white noise, that fit a variogram best.
void fitNoise(const std::array<double, lags>& variogram, const std::array<double, lags>& counts, double samples,
              bool alongRows, Scanner& scanner) {
    double total = 0;
    double mean = 0;
    for (Index i = 0; i < lags; ++i) {
        total += counts[i];
        mean += counts[i] * variogram[i];
    }
    if (!(mean > 0))
        return;
    mean /= total;
    scanner.photons = std::min(1 / mean, scanner.photons);
    // White noise, unless neighbours differ clearly less than pixels further apart.
    if (counts[0] == 0 || variogram[0] > mean * (0.94 - 6 / std::sqrt(samples * counts[0])))
        return;

    double least = INFINITY;
    for (int step = 0; step <= 60; ++step) {
        const double blur = 0.35 * std::exp2(step / 20.0);
        const std::vector<float> taps = gaussianTaps(blur);
        const auto overlap = [&](Index lag) {
            return lag < std::ssize(taps) ? std::inner_product(taps.begin() + lag, taps.end(), taps.begin(), 0.0) : 0.0;
        };
        for (int tenth = 0; tenth <= 16; ++tenth) {
            // The white noise's share of the variance. Few lags hardly tell it from a narrower blur, so little is
            // likelier.
            const double white = tenth / 20.0;
            std::array<double, lags> shape{};
            double along = 0;
            double squares = 0;
            for (Index i = 0; i < lags; ++i) {
                shape[i] = 1 - (1 - white) * overlap(i + 1) / overlap(0);
                along += counts[i] * shape[i] * variogram[i];
                squares += counts[i] * shape[i] * shape[i];
            }
            const double variance = along / squares;
            double misfit = 4 * white;
            for (Index i = 0; i < lags; ++i)
                misfit += counts[i] * samples / 8 * std::pow(variogram[i] / (variance * shape[i]) - 1, 2);
            if (misfit >= least)
                continue;
            least = misfit;
            scanner.noiseBlur = blur;
            scanner.photons = overlap(0) * (alongRows ? overlap(0) : 1) / ((1 - white) * variance);
            scanner.readNoise = scanner.photons * std::sqrt(white * variance);
        }
    }
}

/// By column: the mean of p, and the power of its noise in the finest detail, where the object has least.
std::pair<std::vector<double>, std::vector<double>> finePower(const Array& lines, const std::vector<Index>& views) {
    const Index columns = lines.shape(2);
    std::vector<double> means(columns - 4), powers(columns - 4);
    const auto count = static_cast<double>(lines.shape(1) * (std::ssize(views) - 1));
    for (Index row = 0; row < lines.shape(1); ++row)
        for (std::size_t i = 1; i < views.size(); ++i) {
            const float* now = &lines(views[i], row, 2);
            const float* before = &lines(views[i - 1], row, 2);
            for (Index x = 0; x + 4 < columns; ++x) {
                means[x] += now[x] / count;
                powers[x] += std::pow(fineDetail(now + x) - fineDetail(before + x), 2) / (2 * count);
            }
        }
    return {means, powers};
}

/// For attenuation in an unknown unit: by how its noise grows from the thinnest parts to the thickest.
double scaleOf(const std::vector<double>& means, const std::vector<double>& powers, double contrast) {
    Points columns;
    for (std::size_t x = 0; x < means.size(); ++x)
        columns.emplace_back(means[x], std::log(powers[x] + 1e-60));
    std::ranges::sort(columns);
    const std::size_t third = columns.size() / 3;
    double rise = 0;
    double run = 0;
    for (std::size_t i = 0; i < third; ++i) {
        run += columns.rbegin()[i].first - columns[i].first;
        rise += columns.rbegin()[i].second - columns[i].second;
    }
    return std::clamp(run > 0.05 * contrast * third ? rise / run * contrast : 1, 0.2, 3.0) / contrast;
}

/// The power of the transmission's noise in detail so coarse that no turn from view to view moves the object past it.
double coarsePower(const Array& lines, const std::vector<Index>& views, double scale) {
    constexpr std::array across{1.0F, -6.0F, 15.0F, -20.0F, 15.0F, -6.0F, 1.0F};
    const Index columns = lines.shape(2);
    const double width = std::max(3.0 * static_cast<double>(columns) / static_cast<double>(views.size()), 3.0);
    const std::vector<float> taps = gaussianTaps(width);
    // Under the slope of a Gaussian, which a beam that flickers does not pass.
    double gain = 0;
    for (std::size_t i = 1; i < taps.size(); ++i)
        gain += 924 * std::pow(taps[i] - taps[i - 1], 2);
    const Index margin = std::ssize(taps) / 2;
    const Index step = std::max<Index>(lines.size() >> 20, 1);
    double squares = 0;
    double light = 0;
    for (Index first = 0; first + std::ssize(across) <= std::ssize(views); first += step) {
        Array change({lines.shape(1), columns});
        for (std::size_t i = 0; i < across.size(); ++i)
            change += lines.slice(views[first + i]) * across[i];
        change = blurredAlong(change, -1, width);
        for (Index row = 0; row < lines.shape(1); ++row)
            for (Index x = margin; x + 1 + margin < columns; ++x) {
                squares += std::pow(scale * (change(row, x + 1) - change(row, x)), 2);
                light += std::exp(std::clamp(scale * lines(views[first + 3], row, x), -10.0, 30.0));
            }
    }
    return light > 0 ? squares / (gain * light) : INFINITY;
}

/// With few views and no air, the object's middling detail passes for blurred noise. But a blur leaves the coarse noise
/// as strong as any, so that bounds it.
void boundBlur(double coarse, double fine, bool alongRows, Scanner& scanner) {
    const std::vector<float> taps = gaussianTaps(scanner.noiseBlur);
    const double share = alongRows ? std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0) : 1;
    if (coarse > 0.5 * share / scanner.photons)
        return;
    const bool white = coarse < 2.5 * fine;
    scanner.photons = std::min(white ? 1 / fine : share / (coarse - fine), Scanner().photons);
    scanner.readNoise = white ? 0 : scanner.photons * std::sqrt(fine);
    scanner.noiseBlur = white ? 0 : scanner.noiseBlur;
}

/// Whether the outermost columns see more than air in a good part of the views.
bool isTruncated(const Array& lines, const Scanner& scanner) {
    const Index columns = lines.shape(2);
    const Index width = std::clamp<Index>(columns / 64, 1, 8);
    // With few photons, the logarithm lifts the air too.
    const double samples = static_cast<double>(lines.shape(0) * lines.shape(1) * width) / 8;
    const double least =
        0.06 * scanner.contrast + (1 / scanner.photons + 3 / std::sqrt(samples * scanner.photons)) / scanner.scale;
    for (const Index first : {Index{0}, columns - width}) {
        std::vector<double> levels(8);
        const Index views = lines.shape(0);
        for (Index view = 0; view < views; ++view)
            for (Index row = 0; row < lines.shape(1); ++row)
                levels[view * 8 / views] +=
                    std::accumulate(&lines(view, row, first), &lines(view, row, first) + width, 0.0) * 8 /
                    (views * lines.shape(1) * width);
        if (std::ranges::any_of(levels, [&](double level) { return std::abs(level) > least; }))
            return true;
    }
    return false;
}

/// The counts that would have the noise of one pixel of the beam. A blur averages over its neighbours.
double countsOf(const Scanner& scanner) {
    const std::vector<float> taps = gaussianTaps(scanner.noiseBlur);
    return scanner.photons / std::pow(std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0), 2);
}

/// The scanner's numbers with their names among the findings.
constexpr std::array scannerNumbers{std::pair{"attenuation scale", &Scanner::scale},
                                    std::pair{"scanner's photons", &Scanner::photons},
                                    std::pair{"scanner's read_noise", &Scanner::readNoise},
                                    std::pair{"noise blur", &Scanner::noiseBlur},
                                    std::pair{"signal blur", &Scanner::blur},
                                    std::pair{"ring deviation", &Scanner::rings},
                                    std::pair{"repeats", &Scanner::repeats},
                                    std::pair{"mean attenuation", &Scanner::mean},
                                    std::pair{"contrast", &Scanner::contrast}};

} // namespace

double Scanner::photonVariance() const {
    return repeats * std::exp(scale * mean) / (photons * scale * scale);
}

double Scanner::readVariance() const {
    return repeats * std::pow(readNoise * std::exp(scale * mean) / (photons * scale), 2);
}

bool Scanner::isStarved() const {
    return countsOf(*this) * std::exp(-scale * contrast) < 100;
}

void Scanner::unbias(Array& lines, const Place& place) const {
    place.each(Unbias{lines.data(), static_cast<float>(countsOf(*this)), static_cast<float>(scale)}, lines.size());
}

Scanner estimateScanner(const Array& lines, const std::vector<double>& angles, Index rows, bool fromCounts) {
    const Index columns = lines.shape(2);
    Scanner scanner{.mean = std::accumulate(lines.begin(), lines.end(), 0.0) / static_cast<double>(lines.size())};
    // Of the means along the views, in which noise counts for little.
    std::vector<double> profile(lines.shape(1) * columns);
    for (Index i = 0; i < lines.size(); ++i)
        profile[i % std::ssize(profile)] += lines[i] / static_cast<double>(lines.shape(0));
    std::ranges::sort(profile);
    scanner.contrast = std::max(profile[profile.size() * 99 / 100], 0.0);
    const bool physical = fromCounts || scanner.contrast < 3;
    scanner.scale = physical ? 1 : 1 / scanner.contrast;

    const std::vector<Index> views = distinctViews(lines, angles);
    if (views.size() < 4 || columns < 8)
        return scanner;
    scanner.repeats = static_cast<double>(angles.size()) / static_cast<double>(views.size());
    const auto [means, powers] = finePower(lines, views);
    if (!physical)
        scanner.scale = scaleOf(means, powers, scanner.contrast);
    const auto samples = static_cast<double>(lines.shape(1) * (std::ssize(views) - 2));
    const auto [variogram, counts] = quietVariogram(variogramOf(lines, views, scanner.scale), samples);
    fitNoise(variogram, counts, samples, rows > 1, scanner);
    if (scanner.noiseBlur > 0) {
        std::vector<double> ofLight(means.size());
        std::ranges::transform(means, powers, ofLight.begin(), [scale = scanner.scale](double mean, double power) {
            return power * scale * scale * std::exp(-scale * mean);
        });
        boundBlur(coarsePower(lines, views, scanner.scale), medianOf(ofLight), rows > 1, scanner);
    }
    scanner.blur = scanner.noiseBlur;
    scanner.rings = ringEvidenceIn(lines, angles).deviation;
    scanner.truncated = isTruncated(lines, scanner) || profile[profile.size() / 50] < -0.1 * scanner.contrast;
    return scanner;
}

Findings findingsOf(const Scanner& scanner) {
    Findings findings{{"truncated", scanner.truncated}};
    for (const auto& [name, member] : scannerNumbers)
        findings.set(name, scanner.*member);
    return findings;
}

std::optional<Scanner> scannerIn(const Findings& findings) {
    if (!findings.contains("truncated"))
        return {};
    Scanner scanner{.truncated = findings.flag("truncated")};
    for (const auto& [name, member] : scannerNumbers)
        scanner.*member = findings.number(name);
    return scanner;
}

} // namespace elsa::detail
