#pragma once

#include "elsa/pipeline/detail/Destination.h"

namespace elsa::detail {

using Points = std::vector<std::pair<double, double>>;

/// Losses by step. They are empty if nothing was trained.
struct TrainingCurve {
    Points training = {}, heldOut = {};
};

struct PageContent {
    const Scan& scan;
    const Request& request;
    const Report& report;
    /// Without a denoiser, `before` is empty.
    const Sections &before, &after;
    const Points& centerCurve;
    const TrainingCurve& training;
};

/// One HTML page that needs no other file.
std::string reportPage(const PageContent& content);

} // namespace elsa::detail
