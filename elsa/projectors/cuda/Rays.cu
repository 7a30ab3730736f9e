#include "elsa/core/Error.h"
#include "elsa/ml/backend/cudnn/Launch.h"
#include "elsa/projectors/detail/DeviceJob.h"

#include <cufft.h>

#include <optional>

namespace elsa::detail {
namespace {

using namespace ml::detail::cuda;

void checkFft(cufftResult status, const char* call) {
    if (status != CUFFT_SUCCESS)
        throw Error(std::string("cuFFT: ") + call + " failed with the status " + std::to_string(status));
}

/// Real transforms of `count` rows, in place: a row has room for its spectrum. The caller provides the workspace.
class Transform {
public:
    Transform(cufftType type, long long length, long long count, long long pitch) {
        checkFft(cufftCreate(&handle_.value), "cufftCreate");
        handle_.made = true;
        long long in = type == CUFFT_R2C ? pitch : pitch / 2;
        long long out = type == CUFFT_R2C ? pitch / 2 : pitch;
        checkFft(cufftSetAutoAllocation(handle_.value, 0), "cufftSetAutoAllocation");
        checkFft(cufftMakePlanMany64(handle_.value, 1, &length, &in, 1, in, &out, 1, out, type, count, &workspaceBytes),
                 "cufftMakePlanMany64");
        checkFft(cufftSetStream(handle_.value, cudaStreamPerThread), "cufftSetStream");
    }

    cufftHandle with(void* workspace) const {
        checkFft(cufftSetWorkArea(handle_.value, workspace), "cufftSetWorkArea");
        return handle_.value;
    }

    std::size_t workspaceBytes = 0;

private:
    struct Handle {
        Handle() = default;
        Handle(const Handle&) = delete;
        Handle& operator=(const Handle&) = delete;
        ~Handle() {
            if (made)
                cufftDestroy(value);
        }

        cufftHandle value = 0;
        bool made = false;
    } handle_;
};

/// Spectra are pairs of floats, and the response is real.
struct ApplyResponse {
    __device__ void operator()(Index i) const { spectra[i] *= response[i % pitch / 2]; }

    float* spectra;
    const float* response;
    Index pitch;
};

/// The `Machine` of `runDeviceJob`, on the calling thread's own stream.
class GpuMachine {
public:
    explicit GpuMachine(int gpu) : current_(gpu), gpu_(gpu) {}

    void* allocate(Index bytes) { return memory_.emplace_back(allocateOn(gpu_, bytes)).get(); }

    static void copy(void* to, Index toPitch, const void* from, Index fromPitch, Index bytes, Index count) {
        // A pitch has an upper limit, which a plain copy does not.
        check(
            toPitch == bytes && fromPitch == bytes
                ? cudaMemcpyAsync(to, from, bytes * count, cudaMemcpyDefault, cudaStreamPerThread)
                : cudaMemcpy2DAsync(to, toPitch, from, fromPitch, bytes, count, cudaMemcpyDefault, cudaStreamPerThread),
            "a copy");
        check(cudaStreamSynchronize(cudaStreamPerThread), "the queued work");
    }

    template <class Kernel>
    static void each(const Kernel& kernel, Index count) {
        launchEach(cudaStreamPerThread, kernel, count);
    }

    void filter(float* rows, Index count, Index pitch, const float* response, Index length) {
        if (count != plannedRows_) {
            forward_.emplace(CUFFT_R2C, length, count, pitch);
            inverse_.emplace(CUFFT_C2R, length, count, pitch);
            workspace_.reset();
            workspace_ = allocateOn(gpu_, std::max(forward_->workspaceBytes, inverse_->workspaceBytes));
            plannedRows_ = count;
        }
        auto* spectra = reinterpret_cast<cufftComplex*>(rows);
        checkFft(cufftExecR2C(forward_->with(workspace_.get()), rows, spectra), "cufftExecR2C");
        each(ApplyResponse{rows, response, pitch}, count * pitch);
        checkFft(cufftExecC2R(inverse_->with(workspace_.get()), spectra, rows), "cufftExecC2R");
    }

private:
    OnGpu current_;
    int gpu_;
    std::vector<std::shared_ptr<std::byte>> memory_;
    std::shared_ptr<std::byte> workspace_;
    std::optional<Transform> forward_, inverse_;
    Index plannedRows_ = 0;
};

} // namespace

void elsaRunRays(int gpu, const Application& how, const DeviceJob& job, const float* from, float* to) {
    GpuMachine machine(gpu);
    runDeviceJob(machine, how, job, from, to);
    check(cudaStreamSynchronize(cudaStreamPerThread), "the queued work");
}

} // namespace elsa::detail
