#pragma once

#include "elsa/pipeline/detail/Journal.h"
#include "elsa/pipeline/detail/Workforce.h"
#include "elsa/preprocess/detail/Findings.h"

namespace elsa::detail {

/// The one place where findings are settled, so that all ranks and all later runs of a job have the same. Only the
/// leader uses the journal. All ranks make the same calls.
class Ledger {
public:
    /// Without a journal nothing outlasts the run.
    Ledger(const Workforce& workforce, const Journal* journal) : workforce_(workforce), journal_(journal) {}

    /// Unless an earlier run has them, the leader calls `find`; with `together` all ranks do, and the leader's count.
    /// What it has logged is logged again when they are recalled.
    Findings settle(const std::string& name, const std::function<Findings()>& find, bool together = false) const;

    /// Work in progress, which replaces that of the same name, and makes the journal worth resuming.
    void keep(const std::string& name, const std::function<Findings()>& state) const;
    std::optional<Findings> kept(const std::string& name) const { return recall("work-" + name); }

private:
    bool writes() const { return journal_ != nullptr && workforce_.leads(); }
    std::optional<Findings> recall(const std::string& record) const;
    /// The leader's.
    std::string broadcast(const std::string& bytes) const;

    const Workforce& workforce_;
    const Journal* journal_;
};

} // namespace elsa::detail
