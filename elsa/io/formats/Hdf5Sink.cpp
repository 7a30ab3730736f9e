// HDF5 with the volume at /exchange/data.

#include "elsa/io/detail/Hdf5.h"
#include "elsa/io/detail/Sinks.h"

namespace elsa::detail {
namespace {

std::uint64_t layOut(const SinkSite& site) {
    const VolumeLayout& layout = site.layout;
    Hdf5Dataset dataset{"/exchange/data",
                        layout.shape,
                        layout.range ? Hdf5Dataset::Uint16 : Hdf5Dataset::Float,
                        {{"axes", "z:y:x"}, {"elsa", layout.description(layout.shape)}}};
    if (const auto spacing = layout.spacing)
        dataset.numbers["element_size_um"] = {spacing->first * 1000, spacing->second * 1000, spacing->second * 1000};
    if (const auto range = layout.range)
        dataset.numbers.insert(
            {{"scale_factor", {(range->second - range->first) / 65535}}, {"add_offset", {range->first}}});
    return layOutHdf5(site.location, site.name, {dataset})[0];
}

} // namespace

SinkKind hdf5Sink() {
    return {{".h5", ".hdf5"},
            [](const SinkSite& site) { return contiguousSink(site, [&](const OpenFile&) { return layOut(site); }); }};
}

} // namespace elsa::detail
