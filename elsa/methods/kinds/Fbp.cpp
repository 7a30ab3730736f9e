// Filtered back-projection, and FDK.

#include "elsa/projectors/Fbp.h"
#include "elsa/methods/detail/Methods.h"

namespace elsa::detail {
namespace {

class FbpMethod : public SlabMethod {
public:
    FbpMethod(const Request& request, const Staff& /*staff*/) : filter_(request.reconstruct.filter) {}

    void adjust(ChainOptions& chain) const override { chain.purpose = ChainOptions::Filtered; }

    Demand demand(const SlabSource& /*source*/) const override { return {}; }

    Prepared prepare(const SlabSource& /*source*/, const Findings& /*findings*/, Workshop& /*workshop*/) override {
        return {slabAtOnce([this](const SlabInput& slab, int) { return fbp(slab.projector, slab.lines, {filter_}); }),
                {{"filter", toString(filter_)}}};
    }

private:
    Filter filter_;
};

} // namespace

MethodKind fbpMethod() {
    return {"fbp", {"filter"}, opened<FbpMethod>};
}

} // namespace elsa::detail
