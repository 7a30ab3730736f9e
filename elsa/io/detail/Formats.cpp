#include "elsa/io/detail/Formats.h"
#include "elsa/core/detail/Row.h"

namespace elsa::detail {
std::vector<Format>& formats() {
    static std::vector<Format> table{
        ELSA_ROW(Format, skyScanFormat),
        ELSA_ROW(Format, nikonFormat),
        ELSA_ROW(Format, npyFormat),
        ELSA_ROW(Format, tiffFormat),
        // It matches anything.
        ELSA_ROW(Format, hdf5Format),
    };
    return table;
}

} // namespace elsa::detail
