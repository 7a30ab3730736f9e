#pragma once

namespace elsa {

/// The library's version, such as "1.2.3".
const char* version();

} // namespace elsa
