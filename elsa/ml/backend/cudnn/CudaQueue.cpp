#include "elsa/core/detail/Logging.h"
#include "elsa/ml/backend/cudnn/Engines.h"
#include "elsa/ml/backend/cudnn/Kernels.h"
#include "elsa/ml/backend/cudnn/Transfers.h"
#include "elsa/ml/backend/device/CudaModule.h"

#include <cublas_v2.h>

#include <map>
#include <optional>

namespace elsa::ml::detail {
namespace {

using namespace cuda;
using namespace device;

void checkBlas(cublasStatus_t status, const char* call) {
    if (status != CUBLAS_STATUS_SUCCESS)
        fail<Error>("cuBLAS: {} failed: {}", call, cublasGetStatusString(status));
}

/// One stream of one GPU.
class CudaQueue : public Queue {
public:
    CudaQueue(int gpu, Precision precision) : gpu_(gpu), precision_(precision) {
        const OnGpu current(gpu_);
        stream_ = makeStream();
        transfers_.emplace(gpu_, stream());
        partialSums_ = allocateOn(gpu_, maxPartialSums * sizeof(Sums));

        cudnn_ = owned<cudnnHandle_t>([](auto* made) { check(cudnnCreate(made), "cudnnCreate"); }, cudnnDestroy);
        check(cudnnSetStream(cudnn_.get(), stream()), "cudnnSetStream");

        // With a workspace of its own, cuBLAS allocates nothing in a step. Setting the stream would reset it.
        blasWorkspace_ = allocateOn(gpu_, blasBytes);
        blas_ = owned<cublasHandle_t>([](auto* made) { checkBlas(cublasCreate(made), "cublasCreate"); }, cublasDestroy);
        checkBlas(cublasSetStream(blas_.get(), stream()), "cublasSetStream");
        checkBlas(cublasSetWorkspace(blas_.get(), blasWorkspace_.get(), blasBytes), "cublasSetWorkspace");
    }
    /// The libraries want their handles destroyed on the GPU that made them.
    ~CudaQueue() override {
        try {
            const OnGpu current(gpu_);
            cudaStreamSynchronize(stream());
            engines_.clear();
            blas_.reset();
            cudnn_.reset();
        } catch (...) { // NOLINT(bugprone-empty-catch): the GPU is gone, and its handles with it
        }
    }
    CudaQueue(const CudaQueue&) = delete;
    CudaQueue& operator=(const CudaQueue&) = delete;

    std::shared_ptr<std::byte> allocate(std::size_t bytes) override { return allocateOn(gpu_, bytes); }

    void fill(std::byte* memory, unsigned char byte, std::size_t bytes) override {
        const OnGpu current(gpu_);
        check(cudaMemsetAsync(memory, byte, bytes, stream()), "cudaMemsetAsync");
    }

    void copyIn(std::byte* memory, const void* host, std::size_t bytes) override {
        const OnGpu current(gpu_);
        transfers_->copyIn(memory, host, bytes);
    }

    void copyOut(void* host, const std::byte* memory, std::size_t bytes) override {
        const OnGpu current(gpu_);
        transfers_->copyOut(host, memory, bytes);
    }

    void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
        const OnGpu current(gpu_);
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream()), "a copy on the GPU");
    }

    std::function<StepState()> readLater(const StepState* state) override {
        const OnGpu current(gpu_);
        return transfers_->readLater(state);
    }

    void followOthers() override {
        const OnGpu current(gpu_);
        transfers_->followOthers();
    }

    void* nativeStream() const override { return stream(); }

    void launch(const Kernel& kernel, Index count) override {
        const OnGpu current(gpu_);
        cuda::launch(stream(), kernel, count);
    }

    void reduce(const Reduction& reduction, Index sets, Index terms) override {
        const OnGpu current(gpu_);
        cuda::reduce(stream(), reduction, sets, terms, reinterpret_cast<Sums*>(partialSums_.get()));
    }

    /// cuBLAS sees each matrix transposed, so the factors change places.
    void multiply(const Product& p) override {
        const OnGpu current(gpu_);
        const float one = 1;
        const float zero = 0;
        const cublasComputeType_t compute = precision_ == Precision::Float32    ? CUBLAS_COMPUTE_32F
                                            : precision_ == Precision::BFloat16 ? CUBLAS_COMPUTE_32F_FAST_16BF
                                                                                : CUBLAS_COMPUTE_32F_FAST_TF32;
        checkBlas(cublasGemmEx_64(blas_.get(), p.transposeB ? CUBLAS_OP_T : CUBLAS_OP_N,
                                  p.transposeA ? CUBLAS_OP_T : CUBLAS_OP_N, p.columns, p.rows, p.depth, &one, p.b,
                                  CUDA_R_32F, p.transposeB ? p.depth : p.columns, p.a, CUDA_R_32F,
                                  p.transposeA ? p.rows : p.depth, &zero, p.result, CUDA_R_32F, p.columns, compute,
                                  CUBLAS_GEMM_DEFAULT),
                  "cublasGemmEx");
    }

    std::shared_ptr<const Engine> engine(const Pass& pass) override {
        if (const auto found = engines_.find(pass); found != engines_.end())
            return found->second;
        // Plans hold the engines that they use.
        if (engines_.size() >= maxEngines)
            engines_.clear();
        return engines_[pass] = findEngine({gpu_, stream(), cudnn_.get(), precision_}, pass);
    }

    std::function<void()> record(const std::function<void()>& work) override {
        try {
            const OnGpu current(gpu_);
            const auto graph = capture(work);
            const auto ready = owned<cudaGraphExec_t>(
                [&](auto* made) { check(cudaGraphInstantiate(made, graph.get(), 0), "cudaGraphInstantiate"); },
                cudaGraphExecDestroy);
            return [this, ready] {
                const OnGpu again(gpu_);
                check(cudaGraphLaunch(ready.get(), stream()), "cudaGraphLaunch");
            };
        } catch (const Error& error) {
            debug("the steps are launched one by one, since they cannot be recorded: {}", error.what());
            return {};
        }
    }

private:
    static constexpr std::size_t blasBytes = std::size_t{32} << 20;
    static constexpr std::size_t maxEngines = 1024;

    cudaStream_t stream() const { return stream_.get(); }

    std::shared_ptr<CUgraph_st> capture(const std::function<void()>& work) {
        // Other threads stay free to allocate meanwhile.
        check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
        const auto end = [&] {
            return owned<cudaGraph_t>(
                [&](auto* made) { check(cudaStreamEndCapture(stream(), made), "cudaStreamEndCapture"); },
                cudaGraphDestroy);
        };
        try {
            work();
        } catch (...) {
            end();
            throw;
        }
        return end();
    }

    int gpu_;
    Precision precision_;
    std::shared_ptr<CUstream_st> stream_;
    std::optional<Transfers> transfers_;
    std::shared_ptr<std::byte> partialSums_, blasWorkspace_;
    std::shared_ptr<cudnnContext> cudnn_;
    std::shared_ptr<cublasContext> blas_;
    std::map<Pass, std::shared_ptr<const Engine>> engines_;
};

} // namespace

Queue* device::elsaOpenQueue(int gpu, Precision precision) {
    return new CudaQueue(gpu, precision);
}

} // namespace elsa::ml::detail
