#pragma once

#include "elsa/compute/detail/ArrayKernels.h"
#include "elsa/compute/detail/Machine.h"
#include "elsa/core/Box.h"
#include "elsa/core/DataContainer.h"
#include "elsa/core/detail/Parallel.h"

#include <algorithm>
#include <numeric>

namespace elsa::detail {

class MemoryPool;

/// Whether a device has memory of its own: a GPU, or "emulated".
bool hasMachine(const std::string& device);

/// Where arrays lie and kernels run: on the host, or on the calling thread's machine for a device. Code that goes
/// through a place is written once for both. An array on a machine is a `DataContainer` whose values only kernels may
/// touch, so it may be moved, sliced and reshaped, but not copied.
class Place {
public:
    /// The host.
    Place() = default;
    explicit Place(const std::string& device);

    bool onHost() const { return !pool_; }
    /// Whether it is the machine of that device.
    bool isThatOf(const std::string& device) const { return !onHost() && Place(device).pool_ == pool_; }
    Machine& machine() const;

    /// On a machine, its values are not set.
    template <class T = float>
    DataContainer<T> room(const DataDescriptor& descriptor) const {
        if (onHost())
            return DataContainer<T>(descriptor);
        const auto memory = take(descriptor.size() * sizeof(T));
        return DataContainer<T>::view(reinterpret_cast<T*>(memory.get()), descriptor, memory);
    }
    template <class T = float>
    DataContainer<T> zeros(const DataDescriptor& descriptor) const {
        DataContainer<T> array = room<T>(descriptor);
        each(Fill<T>{array.data(), 0}, onHost() ? 0 : array.size());
        return array;
    }
    template <class T>
    DataContainer<T> copyOf(const DataContainer<T>& own) const {
        DataContainer<T> copy = room<T>(own.descriptor());
        mix(copy, 1, own);
        return copy;
    }

    /// Whether this lies in the memory of its machine.
    bool holds(const void* values) const;
    /// From the host, to be read. Of an array that lies here already, it is a view.
    template <class T>
    DataContainer<T> brought(const DataContainer<T>& host) const {
        if (onHost() || host.empty() || holds(host.data()))
            return host.empty() ? DataContainer<T>() : host.reshaped(host.descriptor());
        DataContainer<T> own = room<T>(host.descriptor());
        machine().upload(own.data(), host.data(), {host.size() * Index{sizeof(T)}}, machine().mark());
        return own;
    }
    /// To the host. If it lies there, this is a view, which keeps its memory alive.
    template <class T>
    DataContainer<T> fetched(const DataContainer<T>& own) const {
        if (onHost())
            return own.reshaped(own.descriptor());
        DataContainer<T> host(own.descriptor());
        machine().download(host.data(), own.data(), {own.size() * Index{sizeof(T)}}, machine().mark());
        return host;
    }
    /// A copy of plain data. On the host it only points to them.
    template <class Values, class T = typename Values::value_type>
    std::shared_ptr<const T> table(const Values& values) const {
        if (onHost())
            return {std::shared_ptr<void>(), values.data()};
        const Index bytes = std::ssize(values) * sizeof(T);
        const auto memory = take(bytes);
        machine().upload(memory.get(), values.data(), {bytes}, machine().mark());
        return {memory, reinterpret_cast<const T*>(memory.get())};
    }

    /// On the host, a thread takes at least `grain` calls.
    template <class Kernel>
    void each(const Kernel& kernel, Index count, Index grain = cheapGrain) const {
        // Backwards, since a kernel that relied on the order of its calls would most likely want them forwards.
        const auto emulate = [](const void* given, Index calls) {
            while (calls-- > 0)
                (*static_cast<const Kernel*>(given))(calls);
        };
        const auto part = [&](Range range) {
            const Kernel own = kernel;
            for (Index i = range.begin; i < range.end; ++i)
                own(i);
        };
        if (count > 0)
            onHost() ? parallelFor(count, part, grain) : machine().launch({typeid(Kernel), &kernel, emulate}, count);
    }
    /// Calls `kernel(line, x)` for each x below `length`.
    template <class Kernel>
    void eachInLines(const Kernel& kernel, Index lines, Index length) const {
        const auto part = [&](Range range) {
            const Kernel own = kernel;
            for (Index line = range.begin; line < range.end; ++line)
                for (Index x = 0, end = length; x < end; ++x)
                    own(line, x);
        };
        onHost() ? parallelFor(lines, part, cheapGrain / std::max<Index>(length, 1))
                 : each(InLines<Kernel>{kernel, length}, lines * length);
    }
    /// Of `terms.term(i)`, in an order that is always the same.
    template <class Terms>
    double sum(const Terms& terms, Index count) const {
        const auto part = [&](Range range) {
            const Terms own = terms;
            double total = 0;
            for (Index i = range.begin; i < range.end; ++i)
                total += own.term(i);
            return total;
        };
        return onHost() ? parallelSum(count, part) : reduced(terms, count, false);
    }
    /// Of the values times a factor.
    template <class T>
    double largest(const DataContainer<T>& own, double factor = 1) const {
        if (!onHost())
            return reduced(ScaledValues<T>{own.data(), factor}, own.size(), true);
        return factor * (factor > 0 ? std::ranges::max(own) : std::ranges::min(own));
    }

    /// to = a x + b y
    template <class T>
    void mix(DataContainer<T>& to, double a, const DataContainer<T>& x, double b = 0,
             const DataContainer<T>& y = {}) const {
        each(Mix<T>{to.data(), static_cast<T>(a), x.data(), static_cast<T>(b), y.data()}, to.size());
    }
    template <class T>
    double dot(const DataContainer<T>& x, const DataContainer<T>& y) const {
        return onHost() ? elsa::dot(x, y) : sum(InnerProduct<T>{x.data(), y.data()}, x.size());
    }

    /// As the functions of these names.
    DataContainer<float> blurredAlong(const DataContainer<float>& values, Index axis, double deviation) const;
    DataContainer<float> cutOut(DataContainer<float> volume, const Box& box) const;

    /// On a machine.
    void transform(float* values, const Transforms& transforms, bool inverse) const;

private:
    std::shared_ptr<std::byte> take(std::size_t bytes) const;

    template <class Terms>
    double reduced(const Terms& terms, Index count, bool largest) const {
        const Index lanes = std::min<Index>((count + 15) / 16, 1 << 18);
        if (lanes == 0)
            return 0;
        DataContainer<double> partial = room<double>(Shape{lanes});
        each(Reduce<Terms>{terms, count, lanes, largest, partial.data()}, lanes);
        return finishReduction(std::move(partial), largest);
    }
    double finishReduction(DataContainer<double> partial, bool largest) const;

    std::shared_ptr<MemoryPool> pool_;
};

/// While it lives, what this thread allocates on machines is so many times as large as it asks for. The larger arrays
/// of later work then fit the same memory.
class Headroom {
public:
    explicit Headroom(double factor);
    ~Headroom();
    Headroom(const Headroom&) = delete;
    Headroom& operator=(const Headroom&) = delete;

private:
    double before_;
};

/// Frees the memory that this thread's machines keep for later.
void releaseIdleDeviceMemory();

} // namespace elsa::detail
