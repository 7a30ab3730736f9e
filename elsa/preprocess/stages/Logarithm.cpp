// From transmission to line integrals.

#include "elsa/core/detail/Parallel.h"
#include "elsa/preprocess/detail/CleaningKernels.h"
#include "elsa/preprocess/detail/Corrections.h"
#include "elsa/preprocess/detail/LogarithmKernel.h"

namespace elsa::detail {
namespace {

class Logarithm : public Stage {
public:
    Layout layout(Layout in) const override {
        in.kind = InputKind::Attenuation;
        return in;
    }

    bool isPortable() const override { return true; }

    Kernel kernel(const Region& /*out*/) const override {
        return [](Block block, Tally&) {
            float* values = block.values.data();
            if (block.place.onHost())
                parallelFor(
                    block.values.size(),
                    [&](Range part) { takeNegativeLogarithm({values + part.begin, values + part.end}); }, cheapGrain);
            else
                block.place.each(NegativeLogarithm{values}, block.values.size());
            return block;
        };
    }
};

StagePointer makeLogarithm(const Upstream& upstream) {
    return upstream.layout().kind == InputKind::Attenuation ? nullptr : std::make_shared<Logarithm>();
}

} // namespace

Correction logarithmCorrection() {
    return {.name = "logarithm", .make = makeLogarithm};
}

} // namespace elsa::detail
