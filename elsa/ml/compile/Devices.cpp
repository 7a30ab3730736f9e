#include "elsa/ml/compile/Devices.h"

#include "elsa/core/detail/Text.h"
#include "elsa/ml/backend/dnnl/DnnlBackend.h"
#include "elsa/ml/backend/reference/ReferenceLayer.h"

namespace elsa::ml::detail {

template <class T>
std::unique_ptr<Backend<T>> openDevice(const std::string& device) {
    if (device == "cuda" || device.starts_with("cuda:"))
        fail("the device '{}' is not available: this build has no CUDA backend; use the device 'cpu'", device);
    if (device != "auto" && device != "cpu" && device != "reference")
        fail("unknown device '{}', expected one of: auto, cpu, cuda, reference", device);
    if constexpr (std::is_same_v<T, float>)
        if (auto backend = device == "reference" ? nullptr : makeDnnlBackend())
            return backend;
    return makeReferenceBackend<T>();
}

template std::unique_ptr<Backend<float>> openDevice(const std::string&);
template std::unique_ptr<Backend<double>> openDevice(const std::string&);

} // namespace elsa::ml::detail
