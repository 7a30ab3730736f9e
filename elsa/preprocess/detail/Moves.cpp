#include "elsa/preprocess/detail/Moves.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/Shifts.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

class Upright : public Stage {
public:
    explicit Upright(const Layout& in)
        : shape_(in.shape),
          detector_{in.center,         in.centerRow,       std::cos(in.tilt),
                    std::sin(in.tilt), std::cos(in.slant), std::sin(in.slant) / in.focalLength().value_or(INFINITY)} {}

    Layout layout(Layout in) const override {
        in.tilt = in.slant = 0;
        return in;
    }

    Region needs(const Region& out) const override {
        std::vector<double> corners;
        for (const Index row : {out.rows.begin, out.rows.end - 1})
            for (const Index column : {Index{0}, shape_[2] - 1})
                corners.push_back(detector_.spotOf(row, column).row);
        const auto [top, bottom] = std::ranges::minmax(corners);
        return {out.views,
                {std::clamp<Index>(std::floor(top) - 2, 0, shape_[1] - 1),
                 std::clamp<Index>(std::floor(bottom) + 4, 1, shape_[1])}};
    }

    /// The chain counts the new block only if its rows are others.
    double bytes(const Region& out) const override {
        return needs(out) == out ? 4.0 * out.views.size() * out.rows.size() * shape_[2] : 0;
    }

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& out) const override {
        return [this, rows = out.rows](const Block& in, Tally&) {
            Block result{
                {in.region.views, rows}, in.place.room({in.values.shape(0), rows.size(), shape_[2]}), in.place};
            turn(in, result);
            return result;
        };
    }

private:
    void turn(const Block& in, Block& out) const;

    Shape shape_;
    TurnedDetector detector_;
};

void Upright::turn(const Block& in, Block& out) const {
    const Index views = in.values.shape(0), top = in.region.rows.begin, height = in.values.shape(1), width = shape_[2];
    const Range rows = out.region.rows;
    if (!in.place.onHost()) {
        in.place.eachInLines(TurnUpright{detector_, in.values.data(), out.values.data(), views, top, height, rows.begin,
                                         rows.size(), width},
                             ceilDiv(views, TurnUpright::viewsAtOnce) * rows.size(), width);
        return;
    }
    std::vector<TurnedDetector::Taps> taps(width);
    for (Index row = rows.begin; row < rows.end; ++row) {
        throwIfInterrupted();
        for (Index x = 0; x < width; ++x)
            taps[x] = detector_.tapsOf(row, x, top, height, width);
        parallelFor(views, [&](Range mine) {
            for (Index view = mine.begin; view < mine.end; ++view)
                std::ranges::transform(taps, &out.values(view, row - rows.begin, 0),
                                       [frame = &in.values(view, 0, 0)](const auto& own) { return own.sumIn(frame); });
        });
    }
}

class AxialAlignment : public Stage {
public:
    AxialAlignment(const Layout& in, std::vector<double> shifts)
        : height_(in.shape[1]), columns_(in.shape[2]), shifts_(std::move(shifts)),
          halo_(axialReach + 1 + static_cast<Index>(std::max(std::ranges::max(shifts_), -std::ranges::min(shifts_)))) {}

    Region needs(const Region& out) const override { return out.withHalo(halo_, height_); }

    /// The chain counts the new block only if its rows are others.
    double bytes(const Region& out) const override {
        return needs(out) == out ? 4.0 * out.views.size() * height_ * columns_ : 0;
    }

    Kernel kernel(const Region& out) const override {
        return [this, rows = out.rows](const Block& in, Tally&) {
            const auto [views, given, step] = in.region;
            return Block{{views, rows},
                         undoneAxialShifts(in.values, given.begin, height_, rows, &shifts_[views.begin])};
        };
    }

private:
    Index height_, columns_;
    std::vector<double> shifts_;
    Index halo_;
};

class Levelling : public Stage {
public:
    explicit Levelling(const std::vector<double>& levels) : levels_(levels.begin(), levels.end()) {}

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& /*out*/) const override {
        return [this](Block block, Tally&) {
            const Range views = block.region.views;
            const Index frame = block.values.shape(1) * block.values.shape(2);
            const auto levels = block.place.table(std::span(levels_).subspan(views.begin, views.size()));
            block.place.eachInLines(SubtractLevels{block.values.data(), levels.get(), frame}, views.size(), frame);
            return block;
        };
    }

private:
    std::vector<float> levels_;
};

class Relabelling : public Stage {
public:
    explicit Relabelling(std::function<void(Layout&)> change) : change_(std::move(change)) {}

    Layout layout(Layout in) const override {
        change_(in);
        return in;
    }

private:
    std::function<void(Layout&)> change_;
};

class Alignment : public Relabelling {
public:
    Alignment(std::vector<double> shifts, double center)
        : Relabelling([center](Layout& layout) { layout.center = center; }), shifts_(std::move(shifts)) {}

    Kernel kernel(const Region& /*out*/) const override {
        return [this](Block block, Tally&) {
            undoShifts(block.values, &shifts_[block.region.views.begin]);
            return block;
        };
    }

private:
    std::vector<double> shifts_;
};

} // namespace

StagePointer relabelled(std::function<void(Layout&)> change) {
    return std::make_shared<Relabelling>(std::move(change));
}

StagePointer levelled(const std::vector<double>& levels) {
    return std::make_shared<Levelling>(levels);
}

StagePointer shiftedAcross(std::vector<double> shifts, double center) {
    return std::make_shared<Alignment>(std::move(shifts), center);
}

StagePointer shiftedAlong(const Layout& in, std::vector<double> shifts) {
    return std::make_shared<AxialAlignment>(in, std::move(shifts));
}

StagePointer turnedUpright(const Layout& in) {
    return in.tilt != 0 || in.slant != 0 ? std::make_shared<Upright>(in) : nullptr;
}

} // namespace elsa::detail
