#include "elsa/core/detail/Modules.h"

#include <dlfcn.h>

namespace elsa::detail {
namespace {

/// It is found at load time, since that path may be relative to a folder that is left later.
const std::filesystem::path ownPath = [] {
    Dl_info self{};
    std::error_code ignored;
    dladdr(reinterpret_cast<void*>(&modulePath), &self);
    return std::filesystem::absolute(self.dli_fname != nullptr ? self.dli_fname : ".", ignored);
}();

} // namespace

std::filesystem::path modulePath(const char* name) {
    return ownPath.parent_path() / name;
}

} // namespace elsa::detail
