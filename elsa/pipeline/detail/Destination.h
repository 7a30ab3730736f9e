#pragma once

#include "elsa/io/detail/VolumeStore.h"
#include "elsa/pipeline/detail/Journal.h"
#include "elsa/pipeline/detail/Settings.h"

#include <array>
#include <mutex>

namespace elsa::detail {

/// The slices that a method has made. A denoiser adds what they were before, if `Destination::wantsPictures`.
struct SlabResult {
    DataContainer<float> volume;
    DataContainer<float> before = {};
};

/// Three cuts through the middle of a volume: (y, x), (z, x) and (z, y).
using Sections = std::array<DataContainer<float>, 3>;

/// Where a volume goes: into memory, or slab by slab, in any order, into a journal and then under its name. Slices are
/// counted within the output.
class Destination {
public:
    /// Checks the names of all outputs. `inputs` are never replaced.
    Destination(const Request& request, std::vector<std::filesystem::path> inputs);

    bool toFile() const { return !output_.path.empty(); }
    bool wantsPictures() const { return !output_.preview.empty() || !output_.report.empty(); }
    /// Whether a preview, a report or the like may replace a file.
    bool replacesExtras() const { return replacesExtras_; }

    /// Refuses a volume for which there is no room, and returns the bytes that it will still take on the disk.
    double requireRoom(const Shape& shape) const;
    /// For scratch files; empty without a file.
    std::filesystem::path folder() const;

    /// Null without a file. Other ranks join the journal once one has opened it.
    const Journal* openJournal(const Journal::Identity& identity);
    const Journal* joinJournal() { return &journal_.emplace(target_, name_); }
    /// It fills in the kind and the range. `spacing` is that of an array in memory.
    void open(VolumeLayout layout, const std::vector<double>& spacing);

    /// What neither this run nor an earlier one has delivered.
    std::vector<Range> missing() const;
    /// Safe on several threads. `repairs` are kept for `finish`.
    void deliver(Index first, const SlabResult& slab, const std::vector<Index>& repairs);

    struct Summary {
        std::vector<Index> repairs;
        std::optional<std::pair<double, double>> range;
        /// If pictures are wanted. Without a denoiser, `before` is empty.
        Sections before, after;
    };
    /// For a volume in memory, of which each rank has delivered a part and all get the whole.
    void merge(const Communicator& ranks);
    /// Once nothing is missing: completes the file, and gathers what all runs have recorded.
    Summary finish();
    /// Gives the file its name, or returns the volume.
    DataContainer<float> commit();

private:
    void requireFree(const std::filesystem::path& path, const char* flag, const char* ending);
    void requireFolderFree() const;
    bool needsSecondPass() const { return output_.type == OutputType::Uint16 && !output_.range; }

    OutputOptions output_;
    std::string name_;
    /// The output, without links and a last slash.
    std::filesystem::path target_;
    std::vector<std::filesystem::path> inputs_, taken_;
    bool replacesExtras_;
    VolumeLayout layout_;

    std::optional<Journal> journal_;
    std::optional<VolumeStore> store_;
    DataContainer<float> volume_;
    mutable std::mutex mutex_;
    std::vector<Range> delivered_;
};

} // namespace elsa::detail
