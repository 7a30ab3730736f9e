#include "elsa/ml/backend/cudnn/Descriptor.h"

#include "elsa/ml/graph/detail/Common.h"

#include <algorithm>
#include <array>

namespace elsa::ml::detail::cuda {
namespace {

std::vector<cudnnBackendDescriptor_t> handlesOf(const std::vector<Descriptor>& descriptors) {
    std::vector<cudnnBackendDescriptor_t> handles(descriptors.size());
    std::ranges::transform(descriptors, handles.begin(), &Descriptor::handle);
    return handles;
}

} // namespace

void check(cudnnStatus_t status, const char* call) {
    if (status == CUDNN_STATUS_SUCCESS)
        return;
    std::array<char, 512> cause{};
    cudnnGetLastErrorString(cause.data(), cause.size() - 1);
    fail<Error>("cuDNN: {} failed with {}: {}", call, cudnnGetErrorString(status), trimmed(cause.data()));
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    check(cudnnBackendCreateDescriptor(type, &created), "cudnnBackendCreateDescriptor");
    handle_.reset(created, cudnnBackendDestroyDescriptor);
}

Descriptor& Descriptor::set(Name name, const std::vector<Descriptor>& parts) {
    parts_.insert(parts_.end(), parts.begin(), parts.end());
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handlesOf(parts));
}

Descriptor& Descriptor::finalize() {
    check(cudnnBackendFinalize(handle()), "cudnnBackendFinalize");
    return *this;
}

bool Descriptor::tryFinalize() {
    return cudnnBackendFinalize(handle()) == CUDNN_STATUS_SUCCESS;
}

std::vector<Descriptor> Descriptor::parts(Name name, cudnnBackendDescriptorType_t type, std::int64_t most) const {
    if (most == 0)
        check(cudnnBackendGetAttribute(handle(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &most, nullptr),
              "cudnnBackendGetAttribute");
    if (most == 0)
        return {};
    // cuDNN fills descriptors that the caller has made.
    std::vector<Descriptor> found;
    found.reserve(most);
    for (std::int64_t i = 0; i < most; ++i)
        found.emplace_back(type).parts_ = {*this};
    auto handles = handlesOf(found);
    const std::int64_t count = getArray(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, static_cast<void*>(handles.data()));
    found.erase(found.begin() + count, found.end());
    return found;
}

Descriptor& Descriptor::setArray(Name name, Type type, std::int64_t count, const void* values) {
    check(cudnnBackendSetAttribute(handle(), name, type, count, values), "cudnnBackendSetAttribute");
    return *this;
}

std::int64_t Descriptor::getArray(Name name, Type type, std::int64_t most, void* values) const {
    std::int64_t count = 0;
    check(cudnnBackendGetAttribute(handle(), name, type, most, &count, values), "cudnnBackendGetAttribute");
    return std::min(count, most);
}

} // namespace elsa::ml::detail::cuda
