#include <elsa/core/Threads.h>

#include <elsa/core/detail/Text.h>

#include <omp.h>

namespace elsa {

int threadCount() {
    return omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
}

ThreadLimit::ThreadLimit(int threads) : previous_(omp_get_max_threads()) {
    constexpr int most = 1024;
    if (threads < 0 || threads > most)
        detail::fail("the number of threads must lie between 1 and {} (0 takes all cores), got {}", most, threads);
    if (threads > 0)
        omp_set_num_threads(threads);
}

ThreadLimit::~ThreadLimit() {
    omp_set_num_threads(previous_);
}

} // namespace elsa
