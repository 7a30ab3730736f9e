#include "elsa/core/detail/Crew.h"

#include "elsa/core/detail/Cores.h"

#include <algorithm>
#include <utility>

namespace elsa::detail {

Crew::Crew(int members) {
    const std::vector<int> cores = allowedCores();
    // Equal counts, so that a result does not depend on which member made it.
    const int threads = std::max(threadCount() / members, 1);
    threads_.reserve(members);
    for (int member = 0; member < members; ++member)
        threads_.emplace_back([=, this](const std::stop_token& stop) {
            const CoreLimit limit(evenShare(cores, member, members), threads);
            serve(member, stop);
        });
}

Crew::~Crew() = default;

void Crew::serve(int member, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    for (long done = 0; changed_.wait(lock, stop, [&] { return round_ > done; }); ++done) {
        lock.unlock();
        std::exception_ptr error;
        try {
            work_(member);
        } catch (...) {
            error = std::current_exception();
        }
        lock.lock();
        if (!error_)
            error_ = std::exchange(error, {});
        if (--working_ == 0)
            changed_.notify_all();
    }
}

void Crew::start(Work work) {
    const std::scoped_lock lock(mutex_);
    work_ = std::move(work);
    working_ = threads_.size();
    ++round_;
    changed_.notify_all();
}

bool Crew::finishes(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, patience, [&] { return working_ == 0; });
}

void Crew::finish() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return working_ == 0; });
    if (error_)
        std::rethrow_exception(std::exchange(error_, {}));
}

} // namespace elsa::detail
