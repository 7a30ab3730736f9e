// A full turn whose axis lies far from the middle sees a wider field than the detector. For the filtered
// back-projection of a parallel beam, its rows are weighted and filled up with zeros to that width. FDK does so itself.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/preprocess/detail/CenterEvidence.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/Corrections.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

class HalfAcquisition : public Stage {
public:
    HalfAcquisition(const Layout& in, bool weighs) : center_(in.center) {
        const double offset = 2 * center_ - (in.shape[2] - 1);
        const auto widening = static_cast<Index>(std::ceil(std::abs(offset)));
        field_ = in.shape[2] + widening;
        (offset < 0 ? before_ : after_) = weighs ? widening : 0;
    }

    Layout layout(Layout in) const override {
        in.joinedField = field_;
        if (before_ + after_ > 0) {
            in.columnWeights.resize(before_ + in.shape[2] + after_);
            std::ranges::copy(weightsFor(in.shape[2]), in.columnWeights.begin() + before_);
        }
        in.shape[2] += before_ + after_;
        in.center += before_;
        return in;
    }

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& /*out*/) const override {
        if (before_ + after_ == 0)
            return {};
        return [this](const Block& in, Tally&) { return weighted(in); };
    }

private:
    std::vector<float> weightsFor(Index columns) const;
    Block weighted(const Block& in) const;

    double center_;
    Index field_;
    /// The zeros that are put before and after a row.
    Index before_ = 0, after_ = 0;
};

std::vector<float> HalfAcquisition::weightsFor(Index columns) const {
    // A ray and its opposite have weights that add up to 2, and that fade out smoothly towards the near edge.
    const double overlap = std::max(std::min(center_, columns - 1 - center_), 0.5);
    const double fade = std::min(overlap, std::max(overlap / 4, 32.0));
    std::vector<float> weights(columns);
    for (Index x = 0; x < columns; ++x) {
        const double outward = (x - center_) * (before_ > 0 ? 1 : -1);
        const double part = std::clamp((std::abs(outward) - overlap + fade) / fade, 0.0, 1.0);
        weights[x] = static_cast<float>(1 + std::copysign(std::pow(std::sin(pi / 2 * part), 2), outward));
    }
    return weights;
}

Block HalfAcquisition::weighted(const Block& in) const {
    const Index columns = in.values.shape(2), width = before_ + columns + after_;
    std::vector<float> weights(width);
    std::ranges::copy(weightsFor(columns), weights.begin() + before_);
    Array result = in.place.room({in.values.shape(0), in.values.shape(1), width});
    in.place.eachInLines(
        WeighColumns{in.values.data(), result.data(), in.place.table(weights).get(), columns, width, before_},
        result.size() / width, width);
    return {in.region, std::move(result), in.place};
}

bool applies(const Layout& layout) {
    return isHalfAcquisition(layout.angles, layout.shape[2], layout.center);
}

Findings tellJoining(const Upstream& upstream) {
    if (applies(upstream.layout()))
        assume("{}: a full turn with the axis this far from the middle is a half-acquisition, so its halves are joined",
               upstream.layout().name);
    return {};
}

StagePointer makeHalfAcquisition(const Upstream& upstream) {
    const Layout& layout = upstream.layout();
    const bool weighs = upstream.options.purpose == ChainOptions::Filtered && !layout.sourceOrigin;
    return applies(layout) ? std::make_shared<HalfAcquisition>(layout, weighs) : nullptr;
}

} // namespace

Correction halfAcquisitionCorrection() {
    return {.name = "half-acquisition", .survey = tellJoining, .make = makeHalfAcquisition};
}

} // namespace elsa::detail
