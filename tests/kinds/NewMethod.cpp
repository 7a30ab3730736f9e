// A method is one file and one line. This one is a back-projection, scaled by a number that it settles first.

#include "elsa/elsa.h"
#include "elsa/methods/detail/Methods.h"
#include "elsa/pipeline/detail/Run.h"
#include "tests/support/Ranks.h"
#include "tests/support/Rows.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

class BackProjection : public detail::SlabMethod {
public:
    BackProjection(const detail::Request& /*request*/, const detail::Staff& /*staff*/) {}

    detail::Demand demand(const detail::SlabSource& /*source*/) const override { return {.slices = 2}; }

    detail::Prepared prepare(const detail::SlabSource& /*source*/, const detail::Findings& /*findings*/,
                             detail::Workshop& workshop) override {
        const detail::Findings found = workshop.settle(
            "weight", [&] { return detail::Findings{{"weight", 1.0 / workshop.read({0, 1}).lines.shape(0)}}; });
        return {detail::slabAtOnce([weight = found.number("weight")](const detail::SlabInput& slab, int) {
                    return slab.projector.applyAdjoint(slab.lines) * static_cast<float>(weight);
                }),
                {},
                found};
    }
};

TEST_CASE("a new method is reached by --method, on any ranks and devices") {
    const AddedRow row(detail::methods(), detail::methods().end(),
                       detail::MethodKind{"backprojection", {}, detail::opened<BackProjection>});
    const Scan scan = simulate({.size = 24, .slices = 7, .views = 32}).scan;
    const Array expected =
        Projector(ParallelBeam(scan.angles(), 24), {7, 24, 24}).applyAdjoint(LineIntegrals(scan).read()) * (1.0F / 32);
    const auto job = [&](detail::Arguments flags, const Communicator& ranks) {
        detail::Request request{detail::Task::Reconstruct, {.communicator = ranks}};
        flags.insert({{"method", {"backprojection"}}, {"center", {"11.5"}}, {"air", {"off"}}, {"device", {"cpu,cpu"}}});
        applyArguments(flags, request);
        return detail::run(scan, request, nullptr);
    };
    CHECK(allSay(onRanks(2, [&](const Communicator& ranks) { CHECK(relativeError(job({}, ranks), expected) < 1e-5); }),
                 ""));
    CHECK_FAILS(InputError, "--method backprojection takes no --iterations; that is for sirt, cgls, tv and pnp",
                job({{"iterations", {"2"}}}, {}));
    CHECK(contains(detail::settings()[0].help, "pnp or backprojection"));
}

} // namespace
} // namespace elsa::test
