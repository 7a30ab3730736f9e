#include "elsa/core/detail/Random.h"
#include "elsa/pipeline/detail/Plan.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

constexpr double mebibyte = 1 << 20;

/// 50 MiB, and so many more for each slice; half as much again when reading and writing overlap.
detail::Costs linearCosts(Index slices, double each, const detail::Demand& demand = {}, int workers = 1) {
    return {"job", slices, demand, false, workers, [=](Index thickness, bool overlapped) {
                return (50 + each * (thickness + 2 * demand.halo) * (overlapped ? 1.5 : 1)) * mebibyte;
            }};
}

TEST_CASE("planning: takes the limit or half of what is available, and names what does not fit") {
    const detail::Costs costs = linearCosts(1000, 10);
    CHECK(planSlabs(costs, {}, 600 * mebibyte).budget == 300 * mebibyte);
    CHECK(planSlabs(costs, 200 * mebibyte, 1e12).budget == 200 * mebibyte);
    CHECK(planSlabs(costs, 1e12, 1000 * mebibyte).budget == 900 * mebibyte);
    CHECK_FAILS(InputError, "job needs 60.0 MiB of memory, and --memory allows 59.0 MiB",
                planSlabs(costs, 59 * mebibyte, 1e12));
    CHECK_FAILS(InputError, "all slices at once",
                planSlabs(linearCosts(100, 10, {.whole = true}), 900 * mebibyte, 1e12));
    detail::Costs surveyed = costs;
    surveyed.surveyBytes = 80 * mebibyte;
    CHECK_FAILS(InputError, "needs 80.0 MiB", planSlabs(surveyed, 70 * mebibyte, 1e12));
}

TEST_CASE(
    "planning: slabs fill whole vectors, overlap where there is room, and stop growing where that gains nothing") {
    const auto plan = [](const detail::Costs& costs, double limit) {
        const detail::SlabPlan made = planSlabs(costs, limit * mebibyte, 1e12);
        return std::pair{made.thickness, made.overlapped};
    };
    CHECK(plan(linearCosts(1000, 10), 100) == std::pair{Index{5}, false});
    CHECK(plan(linearCosts(1000, 10), 350) == std::pair{Index{16}, true});
    CHECK(plan(linearCosts(1000, 10, {.halo = 2}), 350) == std::pair{Index{12}, true});
    CHECK(plan(linearCosts(1000, 10, {}, 2), 350) == std::pair{Index{24}, false});
    CHECK(plan(linearCosts(1000, 1), 1e5).first == 256);
    CHECK(plan(linearCosts(13, 1), 1e5).first == 13);
    CHECK(plan(linearCosts(1000, 1, {.whole = true}), 1e5).first == 1000);
    for (const auto& [slices, thickness] : {std::pair{128, 8}, {300, 16}, {2000, 32}}) {
        detail::Costs apart = linearCosts(slices, 40);
        CHECK(plan(apart, 1e5).first == thickness);
        apart.sharedRows = 1;
        CHECK(plan(apart, 1e5).first == 32);
    }
}

TEST_CASE("planning: any plan keeps its budget, and the ranks make each missing slice once") {
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        INFO(seed);
        detail::Random draw(seed);
        const detail::Costs costs =
            linearCosts(1 + draw.below(200), draw.uniform(0.1, 30), {.halo = draw.below(3), .whole = seed % 7 == 0},
                        static_cast<int>(1 + draw.below(3)));
        const double limit = costs.least() * draw.uniform(1, 5);
        const detail::SlabPlan plan = planSlabs(costs, limit, 1e12);
        CHECK(costs.bytes(plan.thickness, plan.overlapped) <= limit);

        std::vector<Range> gaps;
        std::vector<int> left(costs.slices);
        for (Index first = draw.below(9); first < costs.slices; first = gaps.back().end + 1 + draw.below(9)) {
            gaps.push_back({first, std::min(first + 1 + draw.below(60), costs.slices)});
            std::fill(left.begin() + first, left.begin() + gaps.back().end, 1);
        }
        const auto ranks = static_cast<int>(1 + draw.below(5));
        std::vector<Index> shares(ranks);
        for (int rank = 0; rank < ranks; ++rank)
            for (const Range slab : shareSlabs(gaps, costs, plan.thickness, rank, ranks)) {
                CHECK(slab.size() <= plan.thickness);
                shares[rank] += slab.size();
                std::for_each(left.begin() + slab.begin, left.begin() + slab.end, [](int& count) { --count; });
            }
        CHECK(left == std::vector<int>(costs.slices));
        CHECK((costs.demand.whole || std::ranges::max(shares) - std::ranges::min(shares) <= 1));
    }
}

} // namespace
} // namespace elsa::test
