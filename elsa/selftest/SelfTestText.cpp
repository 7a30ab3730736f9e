#include "elsa/core/detail/Text.h"
#include "elsa/selftest/SelfTest.h"

#include <nlohmann/json.hpp>

namespace elsa {

using detail::format;

std::string toString(const SelfTestReport& report) {
    std::string text =
        format("{:<28}{:>7}{:>8}{:>10}{:>9}{:>9}\n", "check", "cases", "failed", "worst", "limit", "seconds");
    for (const SelfTestResult& result : report.results) {
        text += format("{:<28}{:>7}{:>8}{:>10.3g}{:>9.3g}{:>9.1f}\n", result.name, result.cases, result.failures,
                       result.worst, result.limit, result.seconds);
        for (const std::string& message : result.messages)
            text += format("  {}\n", message);
    }
    return text + format("the device '{}' {}\n", report.device, report.passed() ? "passed" : "FAILED");
}

std::string toJson(const SelfTestReport& report) {
    nlohmann::ordered_json json{{"device", report.device}, {"passed", report.passed()}};
    for (const SelfTestResult& result : report.results)
        json["results"].push_back({{"name", result.name},
                                   {"cases", result.cases},
                                   {"failures", result.failures},
                                   {"worst", result.worst},
                                   {"limit", result.limit},
                                   {"seconds", result.seconds},
                                   {"messages", result.messages}});
    return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

} // namespace elsa
