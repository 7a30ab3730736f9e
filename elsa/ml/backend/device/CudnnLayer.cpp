#include "elsa/ml/backend/device/CudnnLayer.h"

#include <utility>

namespace elsa::ml::detail::device {

template <class T>
Value CudnnLayer<T>::addGraph(const Steps& steps, const std::string& name, const Pass& pass,
                              const std::vector<Value>& arrays, const std::vector<Index>& written) {
    const auto engine = steps.queue.engine(pass);
    const Value workspace = steps.stream.bytes(engine->workspaceBytes);
    Step step{.name = "cuDNN " + name, .reads = arrays};
    for (const Index place : written)
        step.writes.push_back(std::exchange(step.reads[place], {}));
    step.writes.push_back(workspace);
    step.run = [=, addresses = std::vector<void*>(arrays.size())](const Frame& f) mutable {
        std::ranges::transform(arrays, addresses.begin(), [&](const Value& array) { return f[array].pointer; });
        engine->run(addresses, f[workspace]);
    };
    steps.stream.add(steps.phase, std::move(step));
    return arrays[written[0]];
}

template class CudnnLayer<float>;

} // namespace elsa::ml::detail::device
