#include "elsa/core/detail/Cores.h"
#include "elsa/core/detail/Crew.h"
#include "elsa/core/detail/Random.h"
#include "tests/support/Ranks.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

using namespace detail;

TEST_CASE("communicator: sums and gathers, alone too") {
    for (const int size : {1, 2, 5})
        CHECK(allSay(onRanks(size,
                             [&](const Communicator& ranks) {
                                 std::vector<float> values{1, static_cast<float>(ranks.rank())};
                                 ranks.sum(values);
                                 CHECK(values == std::vector<float>{1.0F * size, size * (size - 1) / 2.0F});
                                 const auto all = ranks.gather(std::string(ranks.rank(), '\0'));
                                 CHECK(all.size() == size);
                                 CHECK(all.back() == std::string(size - 1, '\0'));
                             }),
                     ""));
    CHECK(Communicator::world().size() == 1);
    CHECK_FAILS(InputError, "number of ranks", Communicator::threads(0));
}

TEST_CASE("communicator: an error anywhere on any rank reaches all, with its class, and they can go on") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        Random random(seed);
        const auto size = static_cast<int>(2 + random.below(3));
        const Index culprit = random.below(size);
        const Index moment = random.below(4);
        const auto work = [&](const Communicator& ranks) {
            const auto reach = [&](Index point) {
                if (ranks.rank() == culprit && point == moment)
                    throw FileError("the disk is gone");
            };
            std::vector<double> values(7, 1);
            CHECK_FAILS(FileError, "the disk is gone", ranks.together([&] {
                reach(0);
                ranks.sum(values);
                reach(1);
                ranks.together([&] {
                    ranks.gather("x");
                    reach(2);
                });
                reach(3);
            }));
            values.assign(2, 1);
            ranks.sum(values);
            CHECK(values[1] == size);
        };
        CHECK(allSay(onRanks(size, work), ""));
    }
}

TEST_CASE("communicator: ranks that fail differently, or make different calls, end with one message") {
    const auto differently = [](const Communicator& ranks) {
        ranks.together([&] {
            if (ranks.rank() > 0)
                throw Error("rank " + std::to_string(ranks.rank()));
        });
    };
    CHECK(allSay(onRanks(3, differently), "rank 1"));
    const auto unevenly = [](const Communicator& ranks) {
        std::vector<float> values(3 + ranks.rank());
        ranks.sum(values);
    };
    CHECK(allSay(onRanks(2, unevenly), "out of step"));
}

TEST_CASE("crew: its members have cores of their own, and an error reaches the caller") {
    const std::vector<int> cores = allowedCores();
    const ThreadLimit limit(4);
    Crew crew(2);
    std::array<std::vector<int>, 2> seen;
    crew.run([&](int member) {
        seen[member] = allowedCores();
        CHECK(threadCount() == 2);
    });
    seen[0].insert(seen[0].end(), seen[1].begin(), cores.size() > 1 ? seen[1].end() : seen[1].begin());
    CHECK(seen[0] == cores);
    CHECK(allowedCores() == cores);
    CHECK_FAILS(InputError, "no", crew.run([](int member) { member == 1 ? throw InputError("no") : 0; }));
    CHECK_NOTHROW(crew.run([](int) {}));
    CHECK(evenShare(std::vector{7, 8}, 2, 5) == std::vector{7});
}

} // namespace
} // namespace elsa::test
