// One TIFF stack; BigTIFF past 4 GB.

#include "elsa/io/detail/Sinks.h"
#include "elsa/io/detail/Tiff.h"

namespace elsa::detail {
SinkKind tiffSink() {
    return {{".tif", ".tiff"}, [](const SinkSite& site) {
                return contiguousSink(site, [&layout = site.layout](const OpenFile& file) {
                    return layOutTiff(file, layout.shape, layout.type(), layout.description(layout.shape),
                                      layout.spacing);
                });
            }};
}

} // namespace elsa::detail
