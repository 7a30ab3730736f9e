#pragma once

#include "elsa/preprocess/detail/Findings.h"

namespace elsa::detail {

/// How many values of each detector row the stages have repaired, by cause. A cause is the end of the warning that
/// counts it, after a digit for that warning's place among the others: "4 are zingers; their neighbours fill in".
class Tally {
public:
    /// No repair, but all values that were looked at.
    static constexpr const char* measured = "measured";
    /// The values that had to be made up.
    static constexpr const char* dead =
        "1 are not finite, or come from a dead or stuck pixel; their neighbours fill in";

    Tally() = default;
    /// From `stored()`.
    explicit Tally(const Findings& stored);
    Findings stored() const;

    void add(const std::string& cause, Index row, Index count);
    /// Those of other views.
    void add(const Tally& other);
    /// Those of another reading of all views. A row that both have read counts once.
    void merge(const Tally& other);

    /// Throws `InputError` if all rows had to be made up. `name` is the scan's.
    void requireSignal(const std::string& name) const;
    /// Logs a warning for each cause.
    void report(const std::string& name) const;

private:
    Index total(const std::string& cause) const;

    std::map<std::string, std::map<Index, Index>> counts_;
};

} // namespace elsa::detail
