#pragma once

#include "elsa/ml/backend/Backend.h"

namespace elsa::ml::detail {

/// Plain loops in float or double: the oracle for the other backends, written to be read.
template <class T>
std::unique_ptr<Backend<T>> makeReferenceBackend();

/// The reference implementation of any operation. Other host backends use it for what they lack.
template <class T>
BackendLayerPointer<T> makeReferenceLayer(const Operation& op);

/// The arrays of a layer with one input, in plain order. What a layer does not have or want is null.
template <class T>
struct ReferenceArrays {
    const T* input;
    const T* weight;
    const T* bias;
    /// Starts as zeros in `forward`.
    T* output;
    const T* outputGradient;
    /// These start as zeros.
    T* inputGradient;
    T* weightGradient;
    T* biasGradient;
};

/// A layer whose streams are one call each of `Kernel`, which is made from the operation and has `forward` and
/// `backward` on `ReferenceArrays`.
template <class T, class Kernel>
class ReferenceLayer : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        values_[0] = stream.as(op.inputs[0], plain);
        values_[1] = op.parameters.empty() ? Value{} : op.parameters[0];
        values_[2] = op.bias();
        values_[3] = stream.tensor(op.outputShape);
        add(stream, op, "reference", 3, 4, &Kernel::forward);
        return values_[3];
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& gradient) override {
        values_[4] = stream.as(gradient, plain);
        values_[5] = stream.like(values_[0]);
        values_[6] = op.parameterGradient(0);
        values_[7] = op.parameterGradient(1);
        add(stream, op, "reference gradient", 5, 8, &Kernel::backward);
        return {values_[5]};
    }

private:
    /// A step that reads the values before `first`, and writes those from there to `end`.
    template <class Pass>
    void add(Stream& stream, const Operation& op, const char* name, Index first, Index end, Pass pass) {
        const std::vector<Value> writes(values_.begin() + first, values_.begin() + end);
        stream.add({name,
                    {values_.begin(), values_.begin() + first},
                    writes,
                    false,
                    [=, v = values_, kernel = Kernel(op)](const Frame& f) {
                        for (const Value& value : writes)
                            std::fill_n(static_cast<T*>(f[value]), value ? value.size() : 0, 0);
                        (kernel.*pass)({f[v[0]], f[v[1]], f[v[2]], f[v[3]], f[v[4]], f[v[5]], f[v[6]], f[v[7]]});
                    }});
    }

    /// In the order of `ReferenceArrays`.
    std::array<Value, 8> values_;
};

} // namespace elsa::ml::detail
