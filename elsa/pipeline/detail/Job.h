#pragma once

#include "elsa/core/Progress.h"
#include "elsa/core/Threads.h"
#include "elsa/core/detail/Assumptions.h"
#include "elsa/pipeline/detail/Destination.h"
#include "elsa/pipeline/detail/ReportPage.h"
#include "elsa/pipeline/detail/Sinograms.h"

namespace elsa::detail {

/// What a method needs of each slab.
struct Demand {
    /// How many copies it holds of each slice's sinogram and of the slice, its input and its output included.
    double sinograms = 1, slices = 1;
    /// The slices to each side that it reads too.
    Index halo = 0;
    /// Bytes beside those.
    double fixed = 0;
    /// Whether all slices of the output must be one slab.
    bool whole = false;
};

/// All that a method gets for some slices. They are counted in the whole volume.
struct SlabInput {
    Range slices;
    /// Those of the projector: `slices` with their halo.
    Range computed;
    Projector projector;
    DataContainer<float> lines;
};

/// What reconstructing and denoising share: it takes a scan through a method, slab by slab and within a budget of
/// memory, to its destination. Slabs are independent of each other.
class Job {
public:
    /// A slab of more bytes is no faster, unless it is thin or of a cone beam. Tests lower it.
    static inline double slabBytes = 1 << 28;

    /// Makes every check that needs no reading. `filtered` is as for `Sinograms`.
    Job(const Scan& scan, const Request& request, bool filtered);

    /// Refuses a job that does not fit, opens its journal, surveys the scan and finds the axis.
    void start(const Demand& demand);
    /// Opens the output, which stores `notes` and the options of `resolved()`.
    void open(ml::Config notes);

    Sinograms& sinograms() { return sinograms_; }
    /// Those that become the output.
    Range slices() const { return slices_; }
    Report& report() { return report_; }
    /// The request with what has been found filled in.
    Request& resolved() { return resolved_; }
    const Destination& destination() const { return destination_; }
    /// Null if the volume is kept in memory.
    const Journal* journal() const { return journal_; }

    /// The most slices whose slab takes no more than the budget and than `limit`, without anything overlapped.
    Index slicesWithin(double limit) const;
    /// Any slices, at once. Safe on several threads.
    SlabInput read(Range slices);

    /// The slabs that are still to be made.
    std::vector<Range> missingSlabs() const;
    /// It advances the progress by its slices.
    using Work = std::function<SlabResult(const SlabInput&, Progress&)>;
    /// Makes them one after the other. Meanwhile the next is read and the last is written, if the budget allows.
    void makeSlabs(const char* label, const Work& work);
    /// For a slab that was made in another way. Safe on several threads.
    void deliver(Range slices, const SlabResult& result);

    /// Completes the files and the report, and returns the volume if it was kept in memory.
    DataContainer<float> finish(const TrainingCurve& training = {});

private:
    Journal::Identity identity() const;
    Range withHalo(Range slices) const;
    double bytesFor(Index thickness, bool overlapped) const;
    Index thickestWithin(double bytes, bool overlapped) const;
    void plan();
    Cleaner::Raw fetch(Range slices) const;
    SlabInput prepare(Range slices, Cleaner::Raw raw);
    void writeExtras(const Destination::Summary& summary, const TrainingCurve& training);

    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    AssumptionCollector logged_;
    ThreadLimit threads_;
    Scan scan_;
    const Request& request_;
    Request resolved_;
    /// The projectors'.
    std::string device_;
    Sinograms sinograms_;
    Range slices_;
    Destination destination_;
    const Journal* journal_ = nullptr;
    Report report_;

    Demand demand_;
    double budget_ = 0;
    Index thickness_ = 1;
    bool overlapped_ = false;
    std::mutex mutex_;
};

} // namespace elsa::detail
