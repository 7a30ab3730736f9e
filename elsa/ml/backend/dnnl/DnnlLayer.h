#pragma once

#include "elsa/ml/backend/BackendLayer.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace elsa::ml::detail {

/// A layer whose steps are oneDNN primitives. oneDNN has no double on the CPU, so `T` is float.
template <class T>
class DnnlLayer : public BackendLayer<T> {
public:
    using Descriptor = dnnl::memory::desc;

    /// One of a primitive's arguments, by its `DNNL_ARG_` number. Empty values are left out.
    struct Argument {
        int number;
        Value value;
    };

    static const dnnl::engine& engine();
    /// Scratch memory comes from the arena, and results repeat from run to run.
    static dnnl::primitive_attr attributes(const Activation& fused = {});

    static Descriptor describe(const Shape& shape, Index block);
    static Descriptor describe(const Value& value) { return describe(value.shape, value.block); }
    /// Leaves the format to oneDNN.
    static Descriptor describeAny(const Shape& shape);
    /// The block of a tensor's format; nothing if it is padded or is none of ours.
    static std::optional<Index> blockOf(const Descriptor& descriptor);

    static void addPrimitive(Stream& stream, const std::string& name, const dnnl::primitive_desc_base& primitive,
                             const std::vector<Argument>& reads, const std::vector<Argument>& writes,
                             bool inPlace = false) {
        addPrimitive(stream, stream.phase, name, primitive, reads, writes, inPlace);
    }
    static void addReorder(Stream& stream, Phase phase, const std::string& name, const Value& from,
                           const Descriptor& source, const Value& to, const Descriptor& target);

protected:
    static dnnl::prop_kind propagation(const Operation& op) {
        return op.differentiated ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference;
    }

    struct Eltwise {
        dnnl::algorithm algorithm;
        float alpha = 0;
        float beta = 0;
    };
    /// With `fromOutput`, the variant whose backward pass reads the output.
    static Eltwise eltwise(const Activation& activation, bool fromOutput);

private:
    static void addPrimitive(Stream& stream, Phase phase, const std::string& name,
                             const dnnl::primitive_desc_base& primitive, const std::vector<Argument>& reads,
                             std::vector<Argument> writes, bool inPlace);
};

extern template class DnnlLayer<float>;

// Each of these knows the layers of one file, and gives null for the others.
BackendLayerPointer<float> makeDnnlWeighted(const Operation& op);
BackendLayerPointer<float> makeDnnlPointwise(const Operation& op);
BackendLayerPointer<float> makeDnnlResampling(const Operation& op);
BackendLayerPointer<float> makeDnnlBatchNorm(const Operation& op);

} // namespace elsa::ml::detail
