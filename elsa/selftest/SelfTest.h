#pragma once

#include "elsa/core/Shape.h"

namespace elsa {

struct SelfTestOptions {
    std::string device = "auto";
};

/// One kind of check, with the worst figure of all its cases.
struct SelfTestResult {
    std::string name;
    Index cases = 0;
    Index failures = 0;
    double worst = 0;
    /// Errors must stay below it, and gains above.
    double limit = 0;
    double seconds = 0;
    /// The first cases that failed, and how.
    std::vector<std::string> messages = {};
};

struct SelfTestReport {
    bool passed() const;

    /// The one that was tested.
    std::string device;
    std::vector<SelfTestResult> results;
};

/// Checks an installation: every layer, loss and optimizer against the reference, the projectors' laws, and a small
/// denoising job. It throws `InputError` if the device is missing; a case that throws counts as failed.
SelfTestReport selfTest(const SelfTestOptions& options = {});

/// A table, as the command prints it.
std::string toString(const SelfTestReport& report);
std::string toJson(const SelfTestReport& report);

} // namespace elsa
