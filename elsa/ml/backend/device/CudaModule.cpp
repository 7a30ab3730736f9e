#include "elsa/ml/backend/device/CudaModule.h"

#include "elsa/core/detail/Modules.h"
#include "elsa/ml/graph/detail/Common.h"

#include <dlfcn.h>

namespace elsa::ml::detail::device {
namespace {

std::filesystem::path cudaModule() {
    return modulePath("libelsa_cuda.so");
}

/// Empty if nothing is.
std::string whatIsMissing() {
    if (std::error_code ignored; !std::filesystem::exists(cudaModule(), ignored))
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
        void* opened = dlopen(cudaModule().c_str(), RTLD_NOW);
        if (opened == nullptr)
            fail("{}; cuDNN 9, cuBLAS and cuFFT must be on LD_LIBRARY_PATH", static_cast<const char*>(dlerror()));
        return opened;
    }();
    void* symbol = dlsym(module, name);
    if (symbol == nullptr)
        fail("{} belongs to another version of elsa", cudaModule().string());
    return symbol;
}

} // namespace elsa::ml::detail::device
