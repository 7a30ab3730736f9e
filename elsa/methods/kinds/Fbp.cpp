// Filtered back-projection, and FDK.

#include "elsa/methods/detail/Methods.h"
#include "elsa/projectors/detail/FbpWithin.h"

namespace elsa::detail {
namespace {

class FbpMethod : public SlabMethod {
public:
    FbpMethod(const Request& request, const Staff& /*staff*/) : filter_(request.reconstruct.filter) {}

    void adjust(ChainOptions& chain) const override { chain.purpose = ChainOptions::Filtered; }

    Demand demand(const SlabSource& source) const override {
        return {.slices = source.layout().surroundings > 0 ? 2.0 : 1.0};
    }

    Prepared prepare(const SlabSource& source, const Findings& /*findings*/, Workshop& /*workshop*/) override {
        return {slabAtOnce([this](const SlabInput& slab, int) {
                    DataContainer<float> volume = fbpWithin(slab.projector, slab.lines, filter_, slab.box);
                    slab.addSurroundings(volume);
                    return volume;
                }),
                {{"filter", toString(filter_)}},
                {},
                source.layout().trajectory.empty()};
    }

private:
    Filter filter_;
};

} // namespace

MethodKind fbpMethod() {
    return {"fbp", {"filter"}, opened<FbpMethod>};
}

} // namespace elsa::detail
