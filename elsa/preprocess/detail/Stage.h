#pragma once

#include "elsa/compute/detail/Place.h"
#include "elsa/geometry/Scan.h"
#include "elsa/preprocess/detail/Tally.h"
#include "elsa/settings/Options.h"

namespace elsa::detail {

/// What the views are at one point of the chain. Rows and columns are those of that point.
struct Layout {
    /// The scan's, for messages.
    std::string name;
    /// (view, row, column)
    Shape shape;
    std::vector<double> angles;
    InputKind kind = InputKind::Counts;
    /// What turns counts into transmission. Without flats, the beam is `white`.
    Frames flats = {}, darks = {};
    std::optional<double> white = {};
    /// Each view's number in the scan, and if it is known, the number of views that came before each flat.
    std::vector<Index> numbers = {}, flatPlaces = {};

    /// In mm if `inMillimetres`, else in unbinned pixels.
    double pitch = 1;
    bool inMillimetres = false;
    /// In mm, for a fan or a cone.
    std::optional<double> sourceOrigin = {}, sourceDetector = {};
    /// The axis passes through this point, at this angle to the columns.
    double center = 0, centerRow = 0, tilt = 0;
    /// The columns across what the scan has seen, if each half of the turn has seen another part of it.
    std::optional<Index> joinedField = {};
    /// What each column has been multiplied by, if rays that are measured twice are weighted.
    std::vector<float> columnWeights = {};

    /// The angle by which a cone's detector is turned about the axis' direction.
    double slant = 0;
    /// How fast the line integrals fall beyond the detector, if the object goes on there; see Surroundings.h.
    double surroundings = 0;
    /// By view, if the scan has one. The distances and the angles are then those of a circle like it.
    std::vector<ViewVectors> trajectory = {};
    /// What the scan's files say.
    std::shared_ptr<const ScanParts> stated = std::make_shared<ScanParts>();

    /// From the source to the detector, in pixels.
    std::optional<double> focalLength() const {
        return sourceDetector ? std::optional(*sourceDetector / pitch) : std::nullopt;
    }
};

/// Some views, and every `step`-th of some rows. It has all columns.
struct Region {
    Range views, rows;
    Index step = 1;

    Index rowCount() const { return (rows.size() + step - 1) / step; }
    /// With so many more rows to each side, as far as a detector of this height has them.
    Region withHalo(Index halo, Index height) const {
        return {views, {std::max<Index>(rows.begin - halo, 0), std::min(rows.end + halo, height)}};
    }
    bool operator==(const Region&) const = default;
};

/// The values (view, row, column) of a region.
struct Block {
    Region region;
    DataContainer<float> values;
    Place place = {};
};

/// A correction as it has been settled for one scan. It never changes, so any number of threads may use it. The
/// values that it gives do not depend on which others are asked for.
class Stage {
public:
    /// Gets the block that `needs` asks for, and may work in place. What it gives may reach beyond the wanted region,
    /// and is cropped.
    using Kernel = std::function<Block(Block, Tally&)>;

    virtual ~Stage() = default;

    virtual Layout layout(Layout in) const { return in; }
    /// Other frames in place of the scan's, such as fewer. Only a stage before the first kernel may give some.
    virtual std::optional<Frames> restacked(const Frames& /*frames*/) const { return {}; }
    /// What it must be given for a region: a halo of rows, or more views. With a halo, the step is always 1.
    virtual Region needs(const Region& out) const { return out; }
    /// If so, it is given one whole frame at a time instead, and the chain keeps its results.
    virtual bool needsWholeFrames() const { return false; }
    /// Whether its kernel takes a block at any place. Otherwise that lies on the host.
    virtual bool isPortable() const { return false; }
    /// What it holds for a region, beside the blocks that go in and out.
    virtual double bytes(const Region& /*out*/) const { return 0; }
    /// Reads whatever else it needs for the region's rows, such as flats. The kernel also serves other views of these
    /// rows, on one thread at a time. A stage that changes only the layout has none.
    virtual Kernel kernel(const Region& /*out*/) const { return {}; }
};

using StagePointer = std::shared_ptr<const Stage>;

} // namespace elsa::detail
