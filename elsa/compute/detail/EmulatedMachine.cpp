#include "elsa/compute/detail/Fft.h"
#include "elsa/compute/detail/Machine.h"
#include "elsa/core/Error.h"
#include "elsa/ml/backend/device/HostQueue.h"

#include <sys/mman.h>

#include <algorithm>
#include <mutex>
#include <set>

namespace elsa::detail {
namespace {

using ml::detail::device::HostQueue;

std::mutex ofKernelsRun;
std::set<std::string> kernelsRun;

/// Of `count` rows or, with a `stride` between the values, columns.
void transformLines(const Fft& fft, Complex* values, Index count, Index stride, bool inverse) {
    const auto from = fft.array(), to = fft.array();
    for (Index line = 0; line < count; ++line) {
        Complex* first = values + (stride == 1 ? line * fft.length() : line);
        for (Index i = 0; i < fft.length(); ++i)
            from[i] = first[i * stride];
        inverse ? fft.inverse(from.get(), to.get()) : fft.forward(from.get(), to.get());
        for (Index i = 0; i < fft.length(); ++i)
            first[i * stride] = to[i];
    }
}

class EmulatedMachine : public Machine {
public:
    std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
        const std::size_t size = std::max<std::size_t>(bytes, 1);
        void* memory = bytes > HostQueue::memoryLimit
                           ? MAP_FAILED
                           : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            throw DeviceMemoryError("emulated", bytes, HostQueue::memoryLimit);
        ++HostQueue::traffic.allocations;
        // What is read before it is written then shows as NaN.
        std::fill_n(static_cast<std::byte*>(memory), size, std::byte{0xFF});
        std::shared_ptr<std::byte> block(static_cast<std::byte*>(memory),
                                         [size](std::byte* own) { munmap(own, size); });
        const std::scoped_lock lock(mutex_);
        std::erase_if(blocks_, [](const auto& known) { return known.first.expired(); });
        blocks_.emplace_back(block, size);
        return block;
    }

    Mark mark() override { return {}; }

    void upload(void* to, const void* host, const Runs& runs, const Mark& /*after*/) override {
        HostQueue::traffic.uploaded += runs.bytes * runs.count;
        meanwhile([&] { copy(to, runs.bytes, host, runs.pitch, runs); });
    }

    void download(void* host, const void* from, const Runs& runs, const Mark& /*after*/) override {
        HostQueue::traffic.downloaded += runs.bytes * runs.count;
        meanwhile([&] { copy(host, runs.pitch, from, runs.bytes, runs); });
    }

    void wait() override {
        const std::scoped_lock lock(mutex_);
        expose(lent_ = true);
    }

    void launch(const KernelCall& call, Index count) override {
        ++HostQueue::traffic.launches;
        work([&] { call.callOnHost(call.kernel, count); });
        const std::scoped_lock lock(ofKernelsRun);
        kernelsRun.insert(call.type.name());
    }

    void transform(float* values, const Transforms& transforms, bool inverse, const Scratch& /*scratch*/) override {
        const auto [length, count, square] = transforms;
        const Fft fft(length);
        auto* first = reinterpret_cast<Complex*>(values);
        ++HostQueue::traffic.launches;
        work([&] {
            transformLines(fft, first, square ? count * length : count, 1, inverse);
            for (Index i = 0; square && i < count; ++i)
                transformLines(fft, first + i * length * length, length, length, inverse);
        });
    }

private:
    static void copy(void* to, Index toPitch, const void* from, Index fromPitch, const Runs& runs) {
        for (Index run = 0; run < runs.count; ++run)
            std::copy_n(static_cast<const std::byte*>(from) + run * fromPitch, runs.bytes,
                        static_cast<std::byte*>(to) + run * toPitch);
    }

    void work(const std::function<void()>& step) {
        const std::scoped_lock lock(mutex_);
        expose(true);
        step();
        expose(lent_ = false);
    }

    /// Another thread may be using what it has been lent.
    void meanwhile(const std::function<void()>& step) {
        const std::scoped_lock lock(mutex_);
        expose(true);
        step();
        expose(lent_);
    }

    void expose(bool open) const {
        for (const auto& [known, size] : blocks_)
            if (const auto block = known.lock())
                mprotect(block.get(), size, open ? PROT_READ | PROT_WRITE : PROT_NONE);
    }

    std::mutex mutex_;
    std::vector<std::pair<std::weak_ptr<std::byte>, std::size_t>> blocks_;
    /// From `wait` until its next work.
    bool lent_ = false;
};

} // namespace

std::unique_ptr<Machine> makeEmulatedMachine() {
    return std::make_unique<EmulatedMachine>();
}

std::vector<std::string> emulatedKernels() {
    const std::scoped_lock lock(ofKernelsRun);
    return {kernelsRun.begin(), kernelsRun.end()};
}

} // namespace elsa::detail
