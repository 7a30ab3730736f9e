#pragma once

#include "elsa/geometry/Scan.h"
#include "elsa/preprocess/detail/Findings.h"
#include "elsa/report/Report.h"
#include "elsa/report/detail/Sections.h"
#include "elsa/settings/detail/Setting.h"

namespace elsa::detail {

struct PageContent {
    const Scan& scan;
    const std::filesystem::path& output;
    /// The output's first slice, in the whole volume.
    Index firstSlice;
    const Arguments& resolved;
    const Report& report;
    const Findings& findings;
    /// Without a denoiser, `before` is empty.
    const Sections &before, &after;
};

/// One HTML page that needs no other file, from the template page.html.
std::string reportPage(const PageContent& content);

} // namespace elsa::detail
