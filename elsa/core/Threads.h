#pragma once

namespace elsa {

/// How many threads the calling thread's work is spread over: all cores, unless `OMP_NUM_THREADS` or a
/// `ThreadLimit` says otherwise. A process that was forked has one.
int threadCount();

/// Sets `threadCount` for the calling thread while it lives. 0 leaves it as it is.
class ThreadLimit {
public:
    explicit ThreadLimit(int threads);
    ~ThreadLimit();
    ThreadLimit(const ThreadLimit&) = delete;
    ThreadLimit& operator=(const ThreadLimit&) = delete;

private:
    int previous_;
};

} // namespace elsa
