// NumPy's array, which has no room for notes.

#include "elsa/io/detail/Npy.h"
#include "elsa/io/detail/Sinks.h"

namespace elsa::detail {
SinkKind npySink() {
    return {{".npy"}, [](const SinkSite& site) {
                return contiguousSink(site, [&layout = site.layout](const OpenFile& file) {
                    const std::string header = npyHeader(layout.shape, layout.range ? "<u2" : "<f4");
                    file.write(0, header);
                    return header.size();
                });
            }};
}

} // namespace elsa::detail
