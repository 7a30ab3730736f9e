// Averages squares of pixels. Rows and columns that are left over at the end are dropped.

#include "elsa/geometry/detail/Vectors.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/Corrections.h"

namespace elsa::detail {
namespace {

class Binning : public Stage {
public:
    Binning(const Layout& in, Index bin) : across_(bin), down_(std::min(bin, in.shape[1])) {}

    Layout layout(Layout in) const override {
        // What is left over moves the detector's middle.
        for (auto& [source, detector, column, row] : in.trajectory) {
            detector = step(step(detector, -0.5 * (in.shape[2] % across_), column), -0.5 * (in.shape[1] % down_), row);
            column = times(across_, column);
            row = times(down_, row);
        }
        in.center = (in.center - (across_ - 1) / 2.0) / across_;
        in.shape = {in.shape[0], in.shape[1] / down_, in.shape[2] / across_};
        in.pitch *= across_;
        in.centerRow = (in.centerRow - (down_ - 1) / 2.0) / down_;
        return in;
    }

    Region needs(const Region& out) const override {
        return {out.views, {out.rows.begin * down_, out.rows.end * down_}};
    }

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& out) const override {
        return [this, rows = out.rows](const Block& in, Tally&) {
            const Index columns = in.values.shape(2) / across_;
            DataContainer<float> means = in.place.room({in.values.shape(0), rows.size(), columns});
            in.place.eachInLines(
                AverageSquares{in.values.data(), means.data(), in.values.shape(2), columns, across_, down_},
                means.shape(0) * rows.size(), columns);
            return Block{{in.region.views, rows}, std::move(means), in.place};
        };
    }

private:
    Index across_, down_;
};

void addBinningSettings(Settings& settings) {
    settings.under("Geometry");
    settings.whole("bin", ELSA_FIELD(geometry().bin), "Average N x N detector pixels [1]");
}

StagePointer makeBinning(const Upstream& upstream) {
    const Index bin = upstream.options.geometry.bin;
    requireWithin("--bin", bin, 1, upstream.views.shape()[2]);
    return bin > 1 ? std::make_shared<Binning>(upstream.layout(), bin) : nullptr;
}

} // namespace

Correction binningCorrection() {
    return {.name = "binning", .settings = addBinningSettings, .make = makeBinning};
}

} // namespace elsa::detail
