#include "elsa/ml/backend/dnnl/DnnlBackend.h"

#include "elsa/core/Threads.h"
#include "elsa/core/detail/Text.h"
#include "elsa/ml/backend/dnnl/DnnlLayer.h"
#include "elsa/ml/backend/host/HostBackend.h"
#include "elsa/ml/backend/host/HostLayers.h"
#include "elsa/ml/backend/host/TensorLoops.h"
#include "elsa/ml/backend/reference/ReferenceLayer.h"
#include "elsa/ml/backend/simd/SimdLayers.h"
#include "elsa/ml/layers/detail/NormalizationSpecs.h"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace elsa::ml::detail {
namespace {

/// Gradients that fade to denormal numbers would slow a step many times over. The mode belongs to each thread, and
/// the caller's code gets its own back.
class FlushedDenormals {
public:
    FlushedDenormals() { set(true); }
    ~FlushedDenormals() { set(false); }
    FlushedDenormals(const FlushedDenormals&) = delete;
    FlushedDenormals& operator=(const FlushedDenormals&) = delete;

private:
    static void set([[maybe_unused]] bool flushed) {
#ifdef __SSE2__
#pragma omp parallel
        {
            constexpr unsigned bits = 0x8040;
            thread_local unsigned before = 0;
            thread_local int depth = 0;
            if (flushed && depth++ == 0)
                before = _mm_getcsr() & bits;
            depth -= flushed || depth == 0 ? 0 : 1;
            _mm_setcsr((_mm_getcsr() & ~bits) | (depth > 0 ? bits : before));
        }
#endif
    }
};

class DnnlBackend : public HostBackend<float> {
public:
    std::string name() const override { return "cpu"; }

    void run(const Program& program, const std::vector<Phase>& phases, const Frame& frame) override {
        const FlushedDenormals flushed;
        HostBackend::run(program, phases, frame);
    }

    void launch(const TensorKernel<float>& kernel, Index count) override {
        const auto run = [&]<class K>(const K& chosen) {
            if constexpr (std::is_same_v<K, MultiplyMatrices<float>>)
                multiplyAll(chosen, count / (chosen.first.rows * chosen.first.columns));
            else
                runInLoops(chosen, count);
        };
        std::visit(run, kernel);
    }

    /// Threads take whole products if there are enough, and else share each.
    void multiplyAll(const MultiplyMatrices<float>& kernel, Index count) const {
        const auto part = [&](Range range) {
            for (Index i = range.begin; i < range.end; ++i)
                multiply(kernel.at(i));
        };
        count >= threadCount() ? parallelFor(count, part) : part({0, count});
    }

    BackendLayerPointer<float> makeLayer(const Operation& op) override {
        for (const auto make : {makeSimdLayer, makeSimdGate, makeSimdHalving, makeDnnlWeighted, makeDnnlPointwise,
                                makeDnnlResampling, makeDnnlBatchNorm})
            if (auto layer = make(op))
                return layer;
        return makeReferenceLayer<float>(op);
    }

    bool canFuse(const Operation& op, const Activation& activation) const override {
        if (op.is<BatchNormSpec>())
            return activation.kind() == Activation::Relu;
        return makeSimdLayer(op) ? simdCanFuse(activation) : makeDnnlWeighted(op) != nullptr;
    }

    bool canMask(const Operation& op) const override { return simdMasks(op); }
    bool takesParts(const Operation& op, const std::vector<Value>& parts) const override {
        return simdTakesParts(op, parts);
    }
    std::vector<Value> compileFolded(Stream& stream, const Operation& op, const Operation& norm) override {
        return addFoldedWeights(stream, op, norm);
    }

    void multiply(const Product& p) const override {
        dnnl::sgemm(p.transposeA ? 'T' : 'N', p.transposeB ? 'T' : 'N', p.rows, p.columns, p.depth, 1, p.a,
                    p.transposeA ? p.rows : p.depth, p.b, p.transposeB ? p.depth : p.columns, 0, p.result, p.columns);
    }

    void compileReorder(Stream& stream, const Value& from, const Value& to) override {
        using Layer = DnnlLayer<float>;
        Layer::addReorder(stream, stream.phase, "reorder from " + from.formatName(), from, Layer::describe(from), to,
                          Layer::describe(to));
    }
};

} // namespace

std::unique_ptr<Backend<float>> makeDnnlBackend() {
    return std::make_unique<DnnlBackend>();
}

} // namespace elsa::ml::detail
