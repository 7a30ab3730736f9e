#include "elsa/ml/backend/device/CudaModule.h"

#include "elsa/ml/graph/detail/Common.h"

#include <dlfcn.h>

#include <filesystem>

namespace elsa::ml::detail::device {
namespace {

/// Beside this library. It is found at load time, since that path may be relative to a folder that is left later.
const std::filesystem::path modulePath = [] {
    Dl_info self{};
    std::error_code ignored;
    dladdr(reinterpret_cast<void*>(&cudaIsInstalled), &self);
    return std::filesystem::absolute(self.dli_fname != nullptr ? self.dli_fname : ".", ignored)
        .replace_filename("libelsa_cuda.so");
}();

/// Empty if nothing is.
std::string whatIsMissing() {
    if (std::error_code ignored; !std::filesystem::exists(modulePath, ignored))
        return "this build has no CUDA backend, which needs nvcc and cuDNN 9 at build time";
    static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
    return driver == nullptr ? "NVIDIA's driver (libcuda.so.1) is not installed" : "";
}

} // namespace

bool cudaIsInstalled() {
    return whatIsMissing().empty();
}

void* cudaSymbol(const char* name) {
    // It is never closed: what it has made may live until the program ends.
    static void* const module = [] {
        if (const std::string missing = whatIsMissing(); !missing.empty())
            fail("{}", missing);
        void* opened = dlopen(modulePath.c_str(), RTLD_NOW);
        if (opened == nullptr)
            fail("{}; cuDNN 9, cuBLAS and cuFFT must be on LD_LIBRARY_PATH", static_cast<const char*>(dlerror()));
        return opened;
    }();
    void* symbol = dlsym(module, name);
    if (symbol == nullptr)
        fail("{} belongs to another version of elsa", modulePath.string());
    return symbol;
}

} // namespace elsa::ml::detail::device
