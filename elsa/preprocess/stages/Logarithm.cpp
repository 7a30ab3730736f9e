// From transmission to line integrals.

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/preprocess/detail/Corrections.h"

#include <cmath>

namespace elsa::detail {
namespace {

class Logarithm : public Stage {
public:
    Layout layout(Layout in) const override {
        in.kind = InputKind::Attenuation;
        return in;
    }

    Kernel kernel(const Region& /*out*/) const override {
        return [](Block block, Tally&) {
            parallelFor(block.values.shape(0), [&](Range views) {
                for (Index view = views.begin; view < views.end; ++view) {
                    throwIfInterrupted();
                    for (float& value : block.values.slice(view))
                        value = 0 - std::log(value);
                }
            });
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
