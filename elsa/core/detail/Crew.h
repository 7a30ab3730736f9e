#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace elsa::detail {

/// Threads that share out the cores and the thread count of the one that makes them, and then do what it says.
class Crew {
public:
    using Work = std::function<void(int member)>;

    explicit Crew(int members);
    /// Waits for work that is running.
    ~Crew();
    Crew(const Crew&) = delete;
    Crew& operator=(const Crew&) = delete;

    /// Every member calls `work` once. The last work must have finished.
    void start(Work work);
    /// Whether all have finished within this time.
    bool finishes(std::chrono::milliseconds patience);
    /// Waits for all, and throws the first exception that one of them threw.
    void finish();

    void run(Work work) {
        start(std::move(work));
        finish();
    }

private:
    void serve(int member, const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    Work work_;
    long round_ = 0;
    std::size_t working_ = 0;
    std::exception_ptr error_;
    /// Last, so that they end first.
    std::vector<std::jthread> threads_;
};

} // namespace elsa::detail
