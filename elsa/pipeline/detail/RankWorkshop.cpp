#include "elsa/pipeline/detail/RankWorkshop.h"

#include "elsa/core/detail/Cores.h"
#include "elsa/core/detail/Files.h"

namespace elsa::detail {

Pool RankWorkshop::pool() const {
    const Communicator& ranks = workforce_.ranks();
    return {ranks.rank(), ranks.size(), [&](std::span<double> values) { ranks.sum(values); },
            [this](const std::vector<double>& own) { return workforce_.joined(own); }};
}

Range RankWorkshop::ownSlices() const {
    const Range all = source_.slices;
    const Range share = evenShare(all.size(), workforce_.ranks().rank(), workforce_.ranks().size());
    return {all.begin + share.begin, all.begin + std::max(share.end, share.begin + 1)};
}

Index RankWorkshop::slicesWithin(double bytes) const {
    return std::max<Index>(costs_.thickestWithin(std::min(plan_.budget, costs_.bytes(1, false) + bytes), false), 1);
}

SlabInput RankWorkshop::read(Range slices) {
    const Index halo = costs_.demand.halo;
    Tally countedLater;
    return source_.input(slices, halo, source_.fetch(slices, halo), workforce_.projectorDevice(0), countedLater);
}

void RankWorkshop::fit(ml::Model<float>& model, const ml::BatchSource<float>& batches, ml::FitOptions<float> options) {
    options.devices = workforce_.workers() > 1 ? workforce_.devices() : "";
    options.communicator = workforce_.ranks();
    model.fit(batches, options);
}

void RankWorkshop::write(const std::filesystem::path& path, const std::string& bytes) {
    if (workforce_.leads())
        writeWhole(path, bytes, overwrite_);
}

} // namespace elsa::detail
