#pragma once

#include "elsa/pipeline/detail/Journal.h"
#include "elsa/pipeline/detail/Settings.h"
#include "elsa/pipeline/detail/Workforce.h"
#include "elsa/preprocess/detail/Axis.h"
#include "elsa/projectors/detail/Slabs.h"

namespace elsa::detail {

/// A scan with its geometry resolved: for any slices of its volume, a projector and the line integrals that fit it.
/// After `resolve`, any number of threads may use it at once.
class Sinograms {
public:
    /// Makes every check that needs no reading. `filtered`: whether the method is a filtered back-projection, for which
    /// rays that are measured twice must be weighted.
    Sinograms(const Scan& scan, const Request& request, bool filtered);

    /// The leader finds the axis, unless it was given, and tells the other ranks. A journal keeps it for later runs.
    void resolve(const Journal* journal, const Workforce& workforce);

    Cleaner& cleaner() { return cleaner_; }
    const Cleaner& cleaner() const { return cleaner_; }
    /// With every value filled in, on the unbinned detector.
    const GeometryOptions& options() const { return options_; }
    /// The differences between opposite views, by centre on the unbinned detector; if there was a search or a report.
    const std::vector<std::pair<double, double>>& centerCurve() const { return curve_; }

    /// Before `resolve`, these take the axis to be in the middle.
    const Geometry& geometry() const { return geometry_; }
    const Shape& volume() const { return volume_; }
    /// In mm or in unbinned pixels.
    double voxelSize() const { return voxelSize_; }
    double sliceSpacing() const;
    bool inMillimetres() const { return options_.pixelSize.has_value(); }
    /// Whether each half of the turn sees another part of the object.
    bool halfAcquisition() const { return halfAcquisition_; }

    Slab slab(Range slices, const std::string& device) const;
    /// The two halves of reading a slab's rows, as in `Cleaner`.
    Cleaner::Raw fetch(Range rows) const { return cleaner_.fetch(rowsBehind(rows)); }
    DataContainer<float> lines(Cleaner::Raw raw, Range rows);

    /// For so many of a slab's rows: the bytes of `fetch`, the most that `lines` holds, and those that it gives.
    struct Bytes {
        double raw, peak, lines;
    };
    Bytes bytes(Range rows) const;
    /// The most that the survey and `resolve` hold.
    double surveyBytes() const;

private:
    double binned(double position, Index bin) const { return (position - (bin - 1) / 2.0) / bin; }
    double centerRow() const;
    void checkAngles(bool averageTurns) const;
    void findAxis();
    void build();
    /// Whether frames are turned upright, which takes rows above and below.
    bool turnsFrames() const;
    Range rowsBehind(Range rows) const;
    DataContainer<float> upright(const DataContainer<float>& frames, Index top, Range rows) const;
    DataContainer<float> weighted(const DataContainer<float>& lines) const;

    std::string name_;
    GeometryOptions options_;
    Cleaner cleaner_;
    Shape detector_;
    bool filtered_, wantsCurve_;
    std::optional<Index> size_;
    double voxelSize_ = 1;
    std::vector<std::pair<double, double>> curve_;

    /// On the binned detector.
    double center_ = 0;
    bool halfAcquisition_ = false;
    /// The zeros that are put before and after a row.
    Index before_ = 0, after_ = 0;
    Geometry geometry_;
    Shape volume_;
};

} // namespace elsa::detail
