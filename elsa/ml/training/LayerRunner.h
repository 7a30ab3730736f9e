#pragma once

#include "elsa/ml/training/Model.h"

namespace elsa::ml {

/// Drives one layer alone, on any device: set its inputs, compile, propagate, and read the results.
template <class T>
class LayerRunner {
public:
    explicit LayerRunner(Layer layer, ModelOptions options = {});

    /// The runner shares these arrays' memory. After a change of shapes it must be compiled again.
    void setInputs(const Arrays<T>& inputs);
    void setOutputGradient(const DataContainer<T>& gradient);

    /// Compiles the streams for the inputs' shapes, and gives the layer its first weights.
    void compile(PropagationKind kind);
    /// Runs the forward stream and, for `Training`, the backward stream. The weights stay as they are.
    void propagate();

    /// By the layer's own names: "weight", "bias".
    DataContainer<T> parameter(const std::string& name) const;
    void setParameter(const std::string& name, const DataContainer<T>& values);

    /// The results of the last `propagate`.
    const DataContainer<T>& output() const;
    const DataContainer<T>& inputGradient(std::size_t input = 0) const;
    const DataContainer<T>& parameterGradient(const std::string& name) const;

    /// As `Model::streams`.
    const std::string& streams() const { return streams_; }

private:
    std::string fullName(const std::string& name) const;

    Layer layer_;
    ModelOptions options_;
    PropagationKind kind_ = PropagationKind::Inference;
    Arrays<T> inputs_;
    Arrays<T> outputGradient_;
    std::optional<Model<T>> model_;
    Gradients<T> results_;
    std::string streams_;
};

extern template class LayerRunner<float>;
extern template class LayerRunner<double>;

} // namespace elsa::ml
