#pragma once

#include "elsa/ml/graph/detail/LayerSpec.h"

#include <mutex>

namespace elsa::ml::detail {

/// What the copies of a `Layer` share. Its address is the layer's identity.
struct LayerState {
    std::shared_ptr<const LayerSpec> spec;
    std::string name;
    bool frozen = false;

    /// The inputs of its first use, which fix the shapes of its weights.
    std::vector<Shape> firstInputs;
    std::mutex mutex;
};

/// What a layer brings along from a model that is used as a layer.
struct Inheritance {
    std::string name;
    bool frozen = false;
    /// Parameters, then statistics.
    std::vector<std::vector<double>> values;
};

/// One use of a layer or, without a layer, an input.
struct Node {
    std::shared_ptr<LayerState> layer;
    std::vector<std::shared_ptr<const Node>> inputs;
    Shape shape;
    std::string inputName;
    std::shared_ptr<const Inheritance> inheritance;
};

Tensor connect(const std::shared_ptr<LayerState>& layer, const std::vector<Tensor>& inputs,
               std::shared_ptr<const Inheritance> inheritance = nullptr);

/// "Conv2D 'first'", or the type alone if there is no name.
std::string describe(const std::string& type, const std::string& name);

/// `spec.outputShape`, checked, with the layer named in errors.
Shape checkedOutputShape(const LayerSpec& spec, const std::string& name, const std::vector<Shape>& inputs);

} // namespace elsa::ml::detail
