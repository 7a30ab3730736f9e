#pragma once

#include "elsa/core/Threads.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/io/VolumeFile.h"
#include "elsa/pipeline/Options.h"
#include "elsa/projectors/Projector.h"

#include <chrono>

namespace elsa::detail {

/// What reconstructing and denoising share: a scan with its geometry resolved, and a place for the volume.
class Job {
public:
    /// About how many bytes the arrays of one slab may take. Tests lower it.
    static inline double slabBytes = 1 << 30;

    /// Makes every check that needs no long work. Without `output` the volume is kept in memory.
    Job(const Scan& scan, const ScanOptions& reading, const GeometryOptions& geometry, const std::string& device,
        int threads, const OutputOptions* output);

    /// Refuses a further output that would replace the scan or another output, or that cannot be written.
    void requireFree(const std::filesystem::path& path, bool overwrite);

    /// How many slices fit a slab, if each needs so many copies of its sinogram and of itself, and `extra` more are
    /// held beside them. Refuses a job for which memory is too small.
    Index slicesPerSlab(double sinograms, double slices, Index extra) const;

    /// Finds the centre, unless it was given, and opens the output. The file stores `notes`.
    void start(ml::Config notes);

    LineIntegrals& lines() { return lines_; }
    /// The detector rows that become the volume.
    Range rows() const { return rows_; }
    Projector projector(Index slices) const;
    Report& report() { return report_; }

    /// The row whose slice the preview shows, if there is one.
    std::optional<Index> previewRow() const;
    void addToPreview(const DataContainer<float>& slice) { preview_.push_back(slice); }

    /// The next slices.
    void deliver(const DataContainer<float>& slab);
    /// Completes the files and the report, and returns the volume if it was kept in memory.
    DataContainer<float> finish();

private:
    void findAxis();

    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    WarningCollector collector_;
    ThreadLimit threads_;
    /// The projectors'.
    std::string device_;
    const OutputOptions* output_;
    std::string name_;
    std::vector<std::filesystem::path> taken_;
    LineIntegrals lines_;
    Range rows_;
    std::optional<double> center_;
    Report report_;

    std::optional<VolumeWriter> writer_;
    DataContainer<float> volume_;
    Index delivered_ = 0;
    std::vector<DataContainer<float>> preview_;
};

} // namespace elsa::detail
