#pragma once

#include "elsa/preprocess/detail/Views.h"

#include <array>

namespace elsa::detail {

/// Takes the counts of one chain to a machine, slab after slab. A slab travels while the one before it is worked on,
/// and without the rows that the two share.
class Uplink {
public:
    /// It keeps so many times the memory that its first slab needs, for larger ones.
    Uplink(Place place, double headroom) : place_(std::move(place)), headroom_(headroom) {}

    /// On any thread, and at most one slab ahead of `Views::clean`, which must take them in the same order. It does
    /// nothing if a stage needs the host, or if the machine has no room.
    void send(Views::Raw& raw);

private:
    struct Arrival {
        DataContainer<float> values;
        /// From when they may be overwritten.
        Machine::Mark read;
    };

    void reserve(DataContainer<float>& array, Index size) const;
    /// Joins the rows that have arrived to the last `shared` ones of the slab before, which had `before` rows.
    DataContainer<float> receive(Arrival& arrival, const Shape& shape, Index shared, Index before);

    Place place_;
    double headroom_;
    std::array<Arrival, 2> arrivals_;
    Index count_ = 0;
    /// Of the last slab that was sent, and a copy of the last that was received.
    Region sent_;
    DataContainer<float> received_;
};

} // namespace elsa::detail
