// Turns the frames about the point where the axis meets the central row, until the axis runs along the columns.

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Cubic.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/preprocess/detail/Corrections.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

class Upright : public Stage {
public:
    explicit Upright(const Layout& in)
        : shape_(in.shape), center_(in.center), centerRow_(in.centerRow), tilt_(in.tilt) {}

    Layout layout(Layout in) const override {
        in.tilt = 0;
        return in;
    }

    Region needs(const Region& out) const override {
        std::vector<double> corners;
        for (const Index row : {out.rows.begin, out.rows.end - 1})
            for (const double across : {-center_, shape_[2] - 1 - center_})
                corners.push_back(centerRow_ + (row - centerRow_) * std::cos(tilt_) - across * std::sin(tilt_));
        const auto [top, bottom] = std::ranges::minmax(corners);
        return {out.views,
                {std::clamp<Index>(std::floor(top) - 2, 0, shape_[1] - 1),
                 std::clamp<Index>(std::floor(bottom) + 4, 1, shape_[1])}};
    }

    /// The chain counts the new block only if its rows are others.
    double bytes(const Region& out) const override {
        return needs(out) == out ? 4.0 * out.views.size() * out.rows.size() * shape_[2] : 0;
    }

    Kernel kernel(const Region& out) const override {
        return [this, rows = out.rows](const Block& in, Tally&) {
            return Block{{in.region.views, rows}, turned(in.values, in.region.rows.begin, rows)};
        };
    }

private:
    /// `frames` start with the row `top`.
    Array turned(const Array& frames, Index top, Range rows) const;

    Shape shape_;
    double center_, centerRow_, tilt_;
};

Array Upright::turned(const Array& frames, Index top, Range rows) const {
    const Index columns = frames.shape(2);
    const double cosine = std::cos(tilt_);
    const double sine = std::sin(tilt_);
    Array result({frames.shape(0), rows.size(), columns});
    struct Taps {
        std::array<Index, 4> rows, columns;
        std::array<float, 4> down, across;
    };
    std::vector<Taps> taps(columns);
    for (Index row = rows.begin; row < rows.end; ++row) {
        throwIfInterrupted();
        for (Index i = 0; i < columns; ++i) {
            const double x = center_ + (i - center_) * cosine + (row - centerRow_) * sine;
            const double y = centerRow_ - (i - center_) * sine + (row - centerRow_) * cosine;
            taps[i].across = cubicWeights(static_cast<float>(x - std::floor(x)));
            taps[i].down = cubicWeights(static_cast<float>(y - std::floor(y)));
            for (Index k = 0; k < 4; ++k) {
                taps[i].columns[k] = std::clamp<Index>(std::floor(x) - 1 + k, 0, columns - 1);
                taps[i].rows[k] = std::clamp<Index>(std::floor(y) - 1 + k - top, 0, frames.shape(1) - 1) * columns;
            }
        }
        parallelFor(frames.shape(0), [&](Range views) {
            for (Index view = views.begin; view < views.end; ++view) {
                const float* frame = &frames(view, 0, 0);
                for (float* to = &result(view, row - rows.begin, 0); const Taps& at : taps) {
                    float sum = 0;
                    for (Index j = 0; j < 4; ++j)
                        for (Index k = 0; k < 4; ++k)
                            sum += at.down[j] * at.across[k] * frame[at.rows[j] + at.columns[k]];
                    *to++ = sum;
                }
            }
        });
    }
    return result;
}

StagePointer makeUpright(const Upstream& upstream) {
    const Layout& layout = upstream.layout();
    // A cone's projector follows a tilt exactly, but its FDK would turn the frames with more blur.
    const bool turns =
        !layout.sourceOrigin || (upstream.options.purpose == ChainOptions::Filtered && layout.shape[1] > 1);
    return turns && layout.tilt != 0 ? std::make_shared<Upright>(layout) : nullptr;
}

} // namespace

Correction uprightCorrection() {
    return {.name = "upright", .make = makeUpright};
}

} // namespace elsa::detail
