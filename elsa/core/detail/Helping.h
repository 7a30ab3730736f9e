#pragma once

// For a thread that does a part of the work which another one reports on, and may call off.

#include <atomic>
#include <utility>

namespace elsa::detail {

/// While it lives, and if asked, this thread's `Progress` shows nothing.
class MutedProgress {
public:
    explicit MutedProgress(bool mutes) : before_(std::exchange(active, active || mutes)) {}
    ~MutedProgress() { active = before_; }
    MutedProgress(const MutedProgress&) = delete;
    MutedProgress& operator=(const MutedProgress&) = delete;

    static inline thread_local bool active = false;

private:
    bool before_;
};

/// While it lives, `throwIfInterrupted` also throws on this thread once `stop` is set.
class StopSignal {
public:
    explicit StopSignal(const std::atomic<bool>& stop) : before_(std::exchange(watched, &stop)) {}
    ~StopSignal() { watched = before_; }
    StopSignal(const StopSignal&) = delete;
    StopSignal& operator=(const StopSignal&) = delete;

    static inline thread_local const std::atomic<bool>* watched = nullptr;

private:
    const std::atomic<bool>* before_;
};

} // namespace elsa::detail
