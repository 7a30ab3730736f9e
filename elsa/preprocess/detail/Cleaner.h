#pragma once

#include "elsa/preprocess/LineIntegrals.h"
#include "elsa/preprocess/detail/Pixels.h"

#include <mutex>

namespace elsa::detail {

/// From a scan to line integrals: bad pixels, flats and darks, zingers, phase retrieval, binning, the logarithm, air
/// and rings, in this order. Rows and columns are the binned ones. A row's values do not depend on which others are
/// read, and after `survey` any number of threads may read at once.
class Cleaner {
public:
    /// Only checks the options.
    Cleaner(Scan scan, const LineIntegralOptions& options);
    Cleaner(const Cleaner&) = delete;
    Cleaner& operator=(const Cleaner&) = delete;

    /// Looks at a sample of the rows, to learn what the values are and where air is. Decoded frames are kept in
    /// `scratch`, by default the system's folder, whose disk must keep `reserved` bytes free. With `needsSignal`
    /// it refuses a scan whose sample has none.
    void survey(std::filesystem::path scratch = {}, double reserved = 0, bool needsSignal = false);

    /// (view, row, column)
    const Shape& shape() const { return shape_; }
    std::vector<double> angles() const;
    InputKind input() const { return input_; }
    /// How many reach a pixel without the object, judged by the noise. Not known for attenuation on another scale.
    std::optional<double> photons() const { return photons_; }

    /// What the files hold for some rows.
    struct Raw {
        Range rows;
        Index step = 1;
        DataContainer<float> values = {};
        std::optional<Calibration> calibration = {};
    };
    /// The two halves of `read`: the one that waits for the disk, and the one that computes.
    Raw fetch(Range rows, Index step = 1) const;
    DataContainer<float> clean(Raw raw);
    DataContainer<float> read(Range rows, Index step = 1);
    /// Rows from all heights, which take a bounded amount of memory. They are the same in every job.
    std::pair<Range, Index> sampleRows() const;

    /// Calls `work` with each of these views, whole and with its rings.
    void forEachFrame(const std::vector<Index>& views,
                      const std::function<void(Index, const DataContainer<float>&)>& work) const;

    /// The bytes that `fetch` gives for so many rows, and the most that `clean` holds.
    double rawBytes(Index rows) const;
    double cleaningBytes(Index rows) const;
    /// What is held all the time.
    double standingBytes() const;

    void requireSignal() const;
    /// Logs a warning for each kind of repair in the rows read so far.
    void reportRepairs() const;
    /// Those behind these rows as a flat list, to be handed to another process or a later run.
    std::vector<Index> repairs(Range rows) const;
    void adoptRepairs(const std::vector<Index>& list);

private:
    Range withRingHalo(Range rows) const;
    /// The detector rows that go into binned ones, and those that are read for them.
    Range unbinned(Range rows) const { return {rows.begin * binRows_, rows.end * binRows_}; }
    Range withZingerHalo(Range rows) const;
    bool rowsAreIndependent() const;
    Calibration calibrate(const Calibration::Sources& sources, Range rows, Index step,
                          const DataContainer<float>* values = nullptr) const;
    /// Bins the rows from `top` on, and takes the logarithm and the air's level. `first` is the first view.
    DataContainer<float> integrate(DataContainer<float> values, Index top, Index rows, Index first) const;
    void inferInput();
    void useAir(const DataContainer<float>& sample);
    void retrievePhase();

    Scan scan_;
    LineIntegralOptions options_;
    Range views_;
    Index binRows_;
    Shape shape_;
    InputKind input_;
    std::optional<double> phaseLength_;

    /// The chosen views. After phase retrieval they are transmission, and need no calibration.
    Frames frames_;
    Calibration::Sources sources_;
    bool needsAir_ = false;
    /// The air's attenuation, by view.
    std::vector<double> levels_;
    std::optional<double> photons_;

    mutable std::mutex mutex_;
    /// By detector row.
    std::vector<Repairs> repairs_;
};

} // namespace elsa::detail
