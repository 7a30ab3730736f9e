#pragma once

#include "elsa/preprocess/detail/Stage.h"

namespace elsa::detail {

/// Where decoded frames may be kept, on a disk that must keep `reserved` bytes free.
struct Scratch {
    std::filesystem::path folder;
    double reserved = 0;
};

/// A scan's frames behind a chain of stages. It gives any region on request, and composes what the stages need for
/// that. It never changes, copies are cheap, and any number of threads may read at once.
class Views {
public:
    /// Without `scratch`, a stage that needs whole frames runs again for each region.
    Views(Frames frames, Layout layout, std::optional<Scratch> scratch = {});

    /// The chain with one more link. `stage` is null for a correction that has nothing to do.
    Views then(std::string name, StagePointer stage) const;
    /// The chain as the link of this name gets it; all of it if there is none.
    Views before(std::string_view name) const;

    const Layout& layout() const;
    const Shape& shape() const { return layout().shape; }
    /// These rows of all views.
    Region allViews(Range rows, Index step = 1) const { return {{0, shape()[0]}, rows, step}; }
    /// Rows from all heights, which take a bounded amount of memory. They are the same in every job.
    Region sample() const;
    /// About how many rows to each side of a row are read for it.
    Index halo() const;
    /// Whether a stage needs whole frames.
    bool readsWholeFrames() const;
    /// Whether a stage needs other views than those that it gives, and the chain before the first that does.
    bool mixesViews() const { return beforeMixingViews().last_ != last_; }
    Views beforeMixingViews() const;

    /// What the files hold for a region, with the steps that are still to be taken.
    struct Raw {
        struct Step {
            Stage::Kernel kernel;
            Region out;
            bool portable = false;
        };
        Block block;
        std::vector<Step> steps;
        /// Gives the block on the machine that an `Uplink` has sent it to.
        std::function<DataContainer<float>()> sent = {};
    };
    /// The two halves of reading adjacent rows: the one that waits for the disk, and the one that computes.
    Raw fetch(const Region& region) const;
    /// The values travel once: they go to the place after the last stage that is not portable.
    static DataContainer<float> clean(Raw raw, Tally& tally, const Place& place = {});

    /// `tally` is merged with the repairs behind the region.
    DataContainer<float> read(const Region& region, Tally& tally) const;
    DataContainer<float> read(const Region& region) const;
    /// Calls `work` with each of these views as (row, column). No stage may mix views.
    void forEachFrame(const std::vector<Index>& views,
                      const std::function<void(Index, const DataContainer<float>&)>& work) const;

    /// For a region: what `fetch` gives, the most that `clean` holds, and what that gives.
    struct Bytes {
        double raw, peak, result;
    };
    Bytes bytes(const Region& region) const;
    /// What is held all the time.
    double standingBytes() const;

private:
    struct Link;
    class WholeFrames;
    explicit Views(std::shared_ptr<const Link> last) : last_(std::move(last)) {}

    /// The links from the nearest one that holds frames to the last, each with the region that it gives.
    std::vector<std::pair<const Link*, Region>> wayTo(const Region& region) const;
    Range middleRow() const;
    /// Rows that lie apart do, where each has a halo of its own.
    bool readsRowByRow(const Region& region) const;

    std::shared_ptr<const Link> last_;
};

} // namespace elsa::detail
