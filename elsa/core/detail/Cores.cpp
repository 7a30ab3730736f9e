#include "elsa/core/detail/Cores.h"

#include "elsa/core/detail/Text.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <tuple>

namespace elsa::detail {
namespace {

/// A refusal leaves the threads where they were, which is only slower.
void moveThreadsTo(const std::vector<int>& cores) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int core : cores)
        CPU_SET(core, &set);
#pragma omp parallel
    sched_setaffinity(0, sizeof(set), &set);
}

int topology(int core, const char* property) {
    int value = 0;
    std::ifstream(format("/sys/devices/system/cpu/cpu{}/topology/{}", core, property)) >> value;
    return value;
}

} // namespace

std::vector<int> allowedCores() {
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof(set), &set) != 0)
        return {};
    std::vector<std::tuple<int, int, int>> places;
    for (int core = 0; core < CPU_SETSIZE; ++core)
        if (CPU_ISSET(core, &set))
            places.emplace_back(topology(core, "physical_package_id"), topology(core, "core_id"), core);
    std::ranges::sort(places);
    std::vector<int> cores(places.size());
    std::ranges::transform(places, cores.begin(), [](const auto& place) { return std::get<2>(place); });
    return cores;
}

double cacheBytes() {
    static const double bytes = [] {
        // The kernel lists the caches of a core from the first on, in KiB.
        double last = 8 << 10;
        for (int index = 0; std::ifstream(format("/sys/devices/system/cpu/cpu0/cache/index{}/size", index)) >> last;)
            ++index;
        return 1024 * last;
    }();
    return bytes;
}

CoreLimit::CoreLimit(const std::vector<int>& cores, int threads) : threads_(threads), before_(allowedCores()) {
    moveThreadsTo(cores);
}

CoreLimit::~CoreLimit() {
    moveThreadsTo(before_);
}

} // namespace elsa::detail
