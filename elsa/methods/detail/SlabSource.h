#pragma once

#include "elsa/preprocess/detail/Views.h"
#include "elsa/projectors/detail/Slabs.h"

namespace elsa::detail {

/// All that a method gets for some slices. They are counted in the whole volume.
struct SlabInput {
    Range slices;
    /// Those of the projector: `slices` with their halo.
    Range computed;
    Projector projector;
    DataContainer<float> lines;
    /// As the layout has it.
    double surroundings = 0;

    /// The part of each slice that is wanted. A method gives either that or whole slices.
    Box box = {};
    /// In a time series, the same slices at other times, by their distance.
    std::vector<std::pair<Index, std::shared_ptr<const SlabInput>>> otherTimes = {};

    /// To that part of `slices`: adds what their FBP lacks of an object that goes on beyond the detector.
    void addSurroundings(DataContainer<float>& volume) const;
};

/// The volume that cleaned views give: its grid, and for any slices a projector and the line integrals that fit it.
struct SlabSource {
    /// Refuses a slice range outside the volume.
    SlabSource(Views cleaned, const GeometryOptions& options, std::optional<Range> sliceRange);

    const Layout& layout() const { return views.layout(); }
    /// Of the output.
    Shape shape() const { return {slices.size(), box.y.size(), box.x.size()}; }
    std::string units() const { return layout().inMillimetres ? "1/mm" : "1/pixel"; }
    double sliceSpacing() const;
    /// Whether lines may lie on a device. The host works out what lies beyond the detector.
    bool mayReside() const { return layout().surroundings == 0; }

    Range withHalo(Range some, Index halo) const;
    Slab slab(Range some, const std::string& device = "cpu") const;
    /// What the files hold for these slices and their halo, and the input that this gives. With `resident`, its lines
    /// may lie on the device.
    Views::Raw fetch(Range some, Index halo) const;
    SlabInput input(Range some, Index halo, Views::Raw raw, const std::string& device, Tally& tally,
                    bool resident = false) const;

    Views views;
    Geometry geometry;
    /// (z, y, x) of the whole, and the slices that become the output.
    Shape volume;
    Range slices;
    /// In mm or in unbinned pixels.
    double voxelSize;
    /// The part of each slice that becomes the output.
    Box box;
    /// In a time series, those that the method reads too, by their distance.
    std::vector<std::pair<Index, std::shared_ptr<const SlabSource>>> otherTimes;
};

/// --roi within slices of this size, or all of them. It refuses one that lies outside.
Box boxOf(const GeometryOptions& options, Index size);

} // namespace elsa::detail
