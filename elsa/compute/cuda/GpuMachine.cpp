#include "elsa/compute/cuda/KernelTable.h"
#include "elsa/compute/cuda/PinnedCopies.h"
#include "elsa/core/Error.h"
#include "elsa/ml/backend/cudnn/Transfers.h"

#include <cufft.h>

#include <mutex>

namespace elsa::detail {
namespace {

using namespace ml::detail::cuda;

void checkFft(cufftResult status, const char* call) {
    if (status != CUFFT_SUCCESS)
        throw Error(std::string("cuFFT: ") + call + " failed with the status " + std::to_string(status));
}

/// Its workspace is the caller's.
struct CufftPlan {
    CufftPlan(const Transforms& transforms, cudaStream_t stream) {
        cufftHandle made = 0;
        checkFft(cufftCreate(&made), "cufftCreate");
        handle = std::shared_ptr<cufftHandle>(new cufftHandle(made), [](const cufftHandle* own) {
            cufftDestroy(*own);
            delete own;
        });
        std::array<long long, 2> sizes{transforms.length, transforms.length};
        const long long each = transforms.square ? sizes[0] * sizes[1] : sizes[0];
        checkFft(cufftSetAutoAllocation(made, 0), "cufftSetAutoAllocation");
        checkFft(cufftMakePlanMany64(made, transforms.square ? 2 : 1, sizes.data(), nullptr, 1, each, nullptr, 1, each,
                                     CUFFT_C2C, transforms.count, &workspaceBytes),
                 "cufftMakePlanMany64");
        checkFft(cufftSetStream(made, stream), "cufftSetStream");
    }

    std::shared_ptr<cufftHandle> handle;
    std::size_t workspaceBytes = 0;
};

class GpuMachine : public Machine {
public:
    /// The GPU must be the current one.
    explicit GpuMachine(int gpu) : gpu_(gpu), stream_(makeStream()) {}

    std::shared_ptr<std::byte> allocate(std::size_t bytes) override { return allocateOn(gpu_, bytes); }

    Mark mark() override {
        const OnGpu current(gpu_);
        auto event = makeEvent();
        record(event, stream_.get());
        return event;
    }

    void upload(void* to, const void* host, const Runs& runs, const Mark& after) override {
        const OnGpu current(gpu_);
        // A table does not wait for a slab that another thread sends.
        const std::unique_lock first(ofUploads_, std::try_to_lock);
        const std::unique_lock second = first ? std::unique_lock<std::mutex>() : std::unique_lock(ofMoreUploads_);
        (first ? uploads_ : moreUploads_)
            .upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(host), runs,
                    static_cast<cudaEvent_t>(after.get()));
    }

    void download(void* host, const void* from, const Runs& runs, const Mark& after) override {
        const OnGpu current(gpu_);
        downloads_.download(static_cast<std::byte*>(host), static_cast<const std::byte*>(from), runs,
                            static_cast<cudaEvent_t>(after.get()));
    }

    void wait() override {
        const OnGpu current(gpu_);
        check(cudaStreamSynchronize(stream_.get()), "the queued work");
    }

    void followOthers() override {
        const OnGpu current(gpu_);
        const auto event = makeEvent();
        record(event, cudaStreamLegacy);
        check(cudaStreamWaitEvent(stream_.get(), event.get(), 0), "cudaStreamWaitEvent");
    }

    void launch(const KernelCall& call, Index count) override {
        const auto found = kernelTable().find(call.type.name());
        if (found == kernelTable().end())
            throw Error(std::string("the CUDA module lacks the kernel ") + call.type.name());
        const OnGpu current(gpu_);
        found->second(stream_.get(), call.kernel, count);
    }

    void transform(float* values, const Transforms& transforms, bool inverse, const Scratch& scratch) override {
        const OnGpu current(gpu_);
        if (plans_.size() >= mostPlans && !plans_.contains(transforms)) {
            wait();
            plans_.clear();
        }
        const CufftPlan& plan = plans_.try_emplace(transforms, transforms, stream_.get()).first->second;
        auto* complex = reinterpret_cast<cufftComplex*>(values);
        checkFft(cufftSetWorkArea(*plan.handle, scratch(plan.workspaceBytes)), "cufftSetWorkArea");
        checkFft(cufftExecC2C(*plan.handle, complex, complex, inverse ? CUFFT_INVERSE : CUFFT_FORWARD), "cufftExecC2C");
    }

private:
    static constexpr std::size_t mostPlans = 64;

    int gpu_;
    std::shared_ptr<CUstream_st> stream_;
    PinnedCopies uploads_, moreUploads_, downloads_;
    std::mutex ofUploads_, ofMoreUploads_;
    std::map<Transforms, CufftPlan> plans_;
};

} // namespace

std::map<std::string, Launcher, std::less<>>& kernelTable() {
    static std::map<std::string, Launcher, std::less<>> table;
    return table;
}

bool elsaHasKernel(const char* typeName) {
    return kernelTable().contains(typeName);
}

Machine* elsaOpenMachine(int gpu) {
    const OnGpu current(gpu);
    return new GpuMachine(gpu);
}

} // namespace elsa::detail
