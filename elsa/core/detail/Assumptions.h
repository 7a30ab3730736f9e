#pragma once

#include "elsa/core/detail/Logging.h"

namespace elsa::detail {

/// Logs a choice that was made for the user.
void noteAssumption(const std::string& text);

template <class... Args>
void assume(fmt::format_string<Args...> pattern, Args&&... arguments) {
    noteAssumption(formatErased(pattern, fmt::make_format_args(arguments...)));
}

/// While it lives, it keeps this thread's assumptions and warnings, whatever the log level.
class AssumptionCollector : public WarningCollector {
public:
    AssumptionCollector();
    ~AssumptionCollector();
    AssumptionCollector(const AssumptionCollector&) = delete;
    AssumptionCollector& operator=(const AssumptionCollector&) = delete;

    std::vector<std::string> assumptions;
};

} // namespace elsa::detail
