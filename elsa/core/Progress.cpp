#include "elsa/core/Progress.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Helping.h"
#include "elsa/core/detail/Logging.h"

#include <algorithm>

namespace elsa {

Progress::Progress(std::string label, Index total, std::string unit)
    : label_(std::move(label)), total_(total), unit_(std::move(unit)) {}

Progress::~Progress() {
    try {
        if (barShown_)
            detail::showStatusLine("");
    } catch (...) {
        // A host's hook may throw on Ctrl-C. The next check takes that up.
        requestInterrupt();
    }
}

double Progress::elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

double Progress::fraction() const {
    const double ofWork = total_ > 0 ? static_cast<double>(done_) / static_cast<double>(total_) : 0;
    const double ofTime = timeLimit_ > 0 ? elapsed() / timeLimit_ : 0;
    return std::min(std::max(ofWork, ofTime), 1.0);
}

std::string Progress::line() const {
    const double part = fraction();
    const double seconds = elapsed();
    const std::string count = total_ > 0 ? detail::format("{}/{}", done_, total_) : std::to_string(done_);
    std::string text = detail::format("{} {:3.0f}% {} {}, {:.1f}/s", label_, 100 * part, count, unit_, done_ / seconds);
    if (part > 0)
        text += ", " + detail::formatDuration(seconds * (1 - part) / part) + " left";
    return note_.empty() ? text : text + ", " + note_;
}

void Progress::advance(Index amount) {
    throwIfInterrupted();
    done_ += amount;
    const double now = elapsed();
    if (now < nextReport_ || logLevel() > LogLevel::Info || detail::MutedProgress::active)
        return;
    nextReport_ = now + 0.1;

    constexpr std::size_t width = 12;
    std::string bar(static_cast<std::size_t>(fraction() * width), '#');
    bar.resize(width, '-');
    barShown_ = detail::showStatusLine("[" + bar + "] " + line());
    if (!barShown_ && now >= nextPlainLine_) {
        log(LogLevel::Info, line());
        // Ever sparser, so that the log of a long job stays short.
        nextPlainLine_ = now + std::clamp(now / 4, 5.0, 300.0);
    }
}

} // namespace elsa
