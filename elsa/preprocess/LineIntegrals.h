#pragma once

#include "elsa/geometry/Scan.h"

namespace elsa {

namespace detail {
class Cleaner;
}

/// What a scan's values are.
enum class InputKind { Counts, Transmission, Attenuation };

/// "counts", "transmission", "attenuation"
InputKind parseInputKind(const std::string& name);
std::string toString(InputKind kind);

/// The names are those of the command's flags. Only `rings` mixes views.
struct CleaningOptions {
    /// Whether air beside the object corrects the beam's intensity in each view, and stands in for missing flats.
    bool air = true;
    /// Detector columns that see only air. By default they are looked for at both edges.
    std::optional<Range> airColumns = {};
    bool rings = false;
    /// Bright spots of up to three pixels in single frames.
    bool zingers = false;
    /// Paganin's phase retrieval, for this ratio of delta to beta. It needs the next two, and the pixel size.
    std::optional<double> paganin = {};
    /// In keV.
    std::optional<double> energy = {};
    /// From the object to the detector, in mm. In a cone beam the geometry gives it.
    std::optional<double> propagationDistance = {};
};

struct LineIntegralOptions {
    /// Counts if the scan has flats; else inferred from its values.
    std::optional<InputKind> input = {};
    /// The counts without the object, for a scan that has no flats.
    std::optional<double> whiteLevel = {};
    /// By default all.
    std::optional<Range> views = {};
    CleaningOptions cleaning = {.air = false};
    /// Averages squares of so many pixels. Rows and columns that are left over at the end are dropped.
    Index bin = 1;
};

/// A scan as line integrals, -log((counts - dark) / (flat - dark)), read when they are asked for.
///
/// They are always finite. Counts at or below the dark are raised to a floor. Pixels that are NaN, dead, stuck, or
/// drop out in one frame take the values of their neighbours in the row. Copies share their count of repairs.
class LineIntegrals {
public:
    explicit LineIntegrals(Scan scan, const LineIntegralOptions& options = {});

    /// (view, row, column)
    Shape shape() const;
    std::vector<double> angles() const;
    InputKind input() const;

    /// Every `step`-th of these rows. A row's values do not depend on which others are read.
    DataContainer<float> read(Range rows, Index step = 1);
    DataContainer<float> read() { return read({0, shape()[1]}); }

    /// Throws `InputError` if all rows read so far had to be made up.
    void requireSignal() const;
    /// Logs a warning for each kind of repair in the rows read so far.
    void reportRepairs() const;

private:
    std::shared_ptr<detail::Cleaner> cleaner_;
};

} // namespace elsa
