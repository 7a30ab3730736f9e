#pragma once

#include <cudnn.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace elsa::ml::detail::cuda {

/// Throws `Error` unless the call succeeded.
void check(cudnnStatus_t status, const char* call);

/// Any descriptor of cuDNN's graph API. Copies share it, and it keeps alive the descriptors that it was given.
class Descriptor {
public:
    using Name = cudnnBackendAttributeName_t;
    using Type = cudnnBackendAttributeType_t;

    explicit Descriptor(cudnnBackendDescriptorType_t type);

    /// `T` must be the C type that `type` stands for.
    template <class T>
    Descriptor& set(Name name, Type type, const T& value) {
        return setArray(name, type, 1, static_cast<const void*>(&value));
    }
    template <class T>
    Descriptor& set(Name name, Type type, const std::vector<T>& values) {
        return setArray(name, type, std::ssize(values), static_cast<const void*>(values.data()));
    }
    Descriptor& set(Name name, const std::vector<Descriptor>& parts);

    Descriptor& finalize();
    /// For those that cuDNN may refuse without any fault of ours.
    bool tryFinalize();

    /// At most `most` values.
    template <class T>
    std::vector<T> get(Name name, Type type, std::int64_t most) const {
        std::vector<T> values(most);
        values.resize(getArray(name, type, most, static_cast<void*>(values.data())));
        return values;
    }
    /// Without `most`, cuDNN is asked how many there are.
    std::vector<Descriptor> parts(Name name, cudnnBackendDescriptorType_t type, std::int64_t most = 0) const;

    cudnnBackendDescriptor_t handle() const { return handle_.get(); }

private:
    Descriptor& setArray(Name name, Type type, std::int64_t count, const void* values);
    std::int64_t getArray(Name name, Type type, std::int64_t most, void* values) const;

    /// First, so that they are destroyed last.
    std::vector<Descriptor> parts_;
    std::shared_ptr<void> handle_;
};

} // namespace elsa::ml::detail::cuda
