#pragma once

#include "elsa/core/Threads.h"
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
    /// Among this rank's.
    int worker = 0;
};

/// What reconstructing and denoising share: it takes a scan through a method, slab by slab and within a budget of
/// memory, to its destination. Slabs are independent of each other, so each rank takes an equal run of slices, and
/// hands its slabs to whichever of its devices is free. All ranks make the same calls, but for `read`.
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

    const Workforce& workforce() const { return workforce_; }
    Sinograms& sinograms() { return sinograms_; }
    /// Those that become the output.
    Range slices() const { return slices_; }
    /// This rank's part of them in a job that starts afresh. If there are too few, it is one of another rank's.
    Range ownSlices() const;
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

    /// The slabs that this rank has to make.
    const std::vector<Range>& missingSlabs() const { return slabs_; }
    /// It ticks off its slices.
    using Work = std::function<SlabResult(const SlabInput&, const Workforce::Tick&)>;
    /// Makes them. A single worker meanwhile reads the next and writes the last, if the budget allows.
    void makeSlabs(const char* label, const Work& work);
    /// Instead, for a method that needs no reading.
    using Recall = std::function<SlabResult(Range slices, int worker, const Workforce::Tick&)>;
    void recallSlabs(const char* label, const Recall& recall);

    /// Completes the files and the report, and returns the volume if it was kept in memory.
    DataContainer<float> finish(const TrainingCurve& training = {});

private:
    Journal::Identity identity() const;
    Range withHalo(Range slices) const;
    double bytesFor(Index thickness, bool overlapped) const;
    Index thickestWithin(double bytes, bool overlapped) const;
    void plan();
    Cleaner::Raw fetch(Range slices) const;
    SlabInput prepare(Range slices, Cleaner::Raw raw, int worker);
    void requireSameOnAllRanks() const;
    void shareSlabs();
    /// Runs the workers, each with a function that gives it the next slab that is left.
    using Take = std::function<std::optional<Range>()>;
    void employ(const char* label, const std::function<void(int, const Take&, const Workforce::Tick&)>& work);
    void deliver(Range slices, const SlabResult& result);
    Destination::Summary summarize();
    void writeExtras(const Destination::Summary& summary, const TrainingCurve& training);

    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    ThreadLimit threads_;
    Workforce workforce_;
    Scan scan_;
    const Request& request_;
    Request resolved_;
    /// The projectors' of the first worker.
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
    std::vector<Range> slabs_;
    std::mutex mutex_;
};

} // namespace elsa::detail
