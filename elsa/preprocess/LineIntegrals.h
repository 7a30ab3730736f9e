#pragma once

#include "elsa/geometry/Scan.h"

namespace elsa {

/// What a scan's values are.
enum class InputKind { Counts, Transmission, Attenuation };

/// "counts", "transmission", "attenuation"
InputKind parseInputKind(const std::string& name);
std::string toString(InputKind kind);

struct LineIntegralOptions {
    /// Counts if the scan has flats; else inferred from its values.
    std::optional<InputKind> input = {};
    /// The counts without the object, for a scan that has no flats.
    std::optional<double> whiteLevel = {};
    /// By default all.
    std::optional<Range> views = {};
};

/// A scan as line integrals, -log((counts - dark) / (flat - dark)), read when they are asked for.
///
/// They are always finite. Counts at or below the dark are raised to a floor, and pixels that are NaN or whose flat is
/// no brighter than the dark take the values of their neighbours in the row.
class LineIntegrals {
public:
    explicit LineIntegrals(Scan scan, const LineIntegralOptions& options = {});

    /// (view, row, column)
    Shape shape() const { return {views_.size(), scan_.shape()[1], scan_.shape()[2]}; }
    std::vector<double> angles() const;
    InputKind input() const { return input_; }

    /// Every `step`-th of these rows. A row's values do not depend on which others are read.
    DataContainer<float> read(Range rows, Index step = 1);
    DataContainer<float> read() { return read({0, shape()[1]}); }

    /// Throws `InputError` if all rows read so far had to be made up.
    void requireSignal() const;
    /// Logs a warning for each kind of repair in the rows read so far.
    void reportRepairs() const;

private:
    struct Repairs {
        Index floored = 0;
        Index filled = 0;
        bool read = false;
    };

    Scan scan_;
    Range views_;
    std::optional<double> whiteLevel_;
    InputKind input_;
    /// By row.
    std::vector<Repairs> repairs_;
};

} // namespace elsa
