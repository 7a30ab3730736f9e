#pragma once

#include "elsa/io/ScanFile.h"

namespace elsa::detail {

/// Angles as a file or a flag gives them.
struct AngleList {
    std::vector<double> values;
    /// As it is written; empty if it is not stated.
    std::string unit = {};
};

/// From `ReadOptions::angles`.
AngleList givenAngles(const std::string& text, Index views);

/// In radians. `owner` names their source in messages.
std::vector<double> resolveAngles(AngleList angles, const ReadOptions& options, const std::string& owner);

} // namespace elsa::detail
