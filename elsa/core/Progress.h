#pragma once

#include "elsa/core/Shape.h"

#include <chrono>
#include <string>

namespace elsa {

/// Reports long work with its rate and the time left: as a bar on a terminal, else as a plain line now and then.
/// Work that ends within a moment shows nothing. One thread uses it at a time.
class Progress {
public:
    /// `unit` is a plural, such as "steps". A `total` of 0 means that the amount is not known.
    Progress(std::string label, Index total, std::string unit);
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    /// The work also ends once it has taken this long.
    void setTimeLimit(double seconds) { timeLimit_ = seconds; }
    /// Text after the figures, such as the current loss.
    void setNote(std::string note) { note_ = std::move(note); }

    /// Counts finished work. Throws `Interrupted` if an interrupt was requested.
    void advance(Index amount = 1);

    double elapsed() const;
    /// "training  40% 200/500 steps, 31.2/s, 9.6 s left"
    std::string line() const;

private:
    double fraction() const;

    std::string label_;
    Index total_;
    std::string unit_;
    std::string note_;
    Index done_ = 0;
    double timeLimit_ = 0;
    double nextReport_ = 0.2;
    double nextPlainLine_ = 2;
    bool barShown_ = false;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

} // namespace elsa
