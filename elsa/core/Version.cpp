#include "elsa/core/Version.h"

namespace elsa {

const char* version() {
    return ELSA_VERSION;
}

} // namespace elsa
