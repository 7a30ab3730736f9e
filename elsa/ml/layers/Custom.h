#pragma once

#include "elsa/ml/graph/Config.h"
#include "elsa/ml/graph/Footprint.h"
#include "elsa/ml/graph/Initializer.h"
#include "elsa/ml/graph/Layer.h"
#include "elsa/ml/layers/Options.h"

#include "elsa/core/DataContainer.h"

#include <concepts>
#include <optional>

namespace elsa::ml {

/// What a custom layer computes from: views of host memory in plain (batch, channel, ...) order, valid during the call.
template <class T>
struct LayerInputs {
    std::vector<DataContainer<T>> inputs;
    std::vector<DataContainer<T>> parameters;
    bool training = false;
};

/// Where a custom layer adds up its gradients. They start as zeros.
template <class T>
struct LayerGradients {
    std::vector<DataContainer<T>> inputs;
    std::vector<DataContainer<T>> parameters;
};

/// A layer of your own, computed on the host. It runs in a `Model<T>` on any backend.
template <class T>
class CustomLayer {
public:
    using Scalar = T;

    virtual ~CustomLayer() = default;

    /// The name under which a `LayerRegistry` finds the layer when a model is loaded.
    virtual std::string type() const = 0;
    /// The options that a model file stores.
    virtual Config config() const { return {}; }

    /// Shapes start with the batch, and all sizes but the channels may be `any`. Throw `ShapeError` to refuse them.
    virtual Shape outputShape(const std::vector<Shape>& inputs) const { return inputs[0]; }
    virtual std::vector<Parameter> parameters(const std::vector<Shape>& /*inputs*/) const { return {}; }

    /// Return one for image axis `axis` to allow tiled prediction.
    virtual std::optional<Footprint> footprint(Index /*axis*/) const { return {}; }

    /// Writes into `output`, which starts as zeros.
    virtual void forward(const LayerInputs<T>& in, DataContainer<T>& output) const = 0;
    virtual void backward(const LayerInputs<T>& in, const DataContainer<T>& outputGradient,
                          LayerGradients<T>& gradients) const = 0;
};

/// Makes a `CustomLayer` connectable: `Custom(MyLayer(3))(x)`.
class Custom : public Layer {
public:
    template <class L>
        requires std::derived_from<L, CustomLayer<typename L::Scalar>>
    explicit Custom(L layer, const NameOptions& options = {})
        : Custom(std::make_shared<L>(std::move(layer)), options) {}

    explicit Custom(std::shared_ptr<const CustomLayer<float>> layer, const NameOptions& options = {});
    explicit Custom(std::shared_ptr<const CustomLayer<double>> layer, const NameOptions& options = {});
};

} // namespace elsa::ml
