#pragma once

// How thick the slabs of a job are, and who makes which. Nothing here reads a file or asks the machine.

#include "elsa/methods/detail/Methods.h"

namespace elsa::detail {

/// What a job takes.
struct Costs {
    /// "scan.h5: a volume of (3, 4, 4)", for messages.
    std::string job;
    /// Of the output.
    Index slices = 1;
    Demand demand = {};
    bool cone = false;
    int workers = 1;
    /// The most that the process holds with slabs of this thickness, which never falls as they thicken. With
    /// `overlapped`, the next slab is read and the last one written meanwhile.
    std::function<double(Index thickness, bool overlapped)> bytes;
    /// The same before the first slab.
    double surveyBytes = 0;

    /// For a solver: the slices that it solves beside a slab's own.
    Index reach = 0;
    /// The rows to each side of a slab that its neighbours read too, beside those of a cone.
    Index sharedRows = 0;
    /// Instead of the usual `remedy`.
    const char* advice = nullptr;

    /// The smallest budget, and that without scratch files.
    double least() const;
    double leastUnpaged() const;
    /// What would make that smaller.
    const char* remedy() const;
    /// 0 if not even one slice fits.
    Index thickestWithin(double budget, bool overlapped) const;
};

/// It refers to `source`.
Costs costsOf(const SlabSource& source, const Demand& demand, int workers, double surveyBytes);

struct SlabPlan {
    double budget = 0;
    Index thickness = 1;
    bool overlapped = false;
    /// Whether large arrays lie in scratch files.
    bool paged = false;
    /// What neither the survey nor the slabs need of the budget.
    double spare = 0;
    /// That of its costs.
    Index sharedRows = 0;
};

/// `limit` is --memory, and a job that exceeds it is refused. `available` is what the machine has left for this rank.
SlabPlan planSlabs(const Costs& costs, std::optional<double> limit, double available);

/// The slabs of one of `ranks`, so that each takes an equal run of the slices in `gaps`. A method that needs all slices
/// at once is left to the first.
std::vector<Range> shareSlabs(const std::vector<Range>& gaps, const Costs& costs, Index thickness, int rank, int ranks);

} // namespace elsa::detail
