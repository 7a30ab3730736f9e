#pragma once

#include "elsa/core/Operators.h"
#include "elsa/ml/graph/Layer.h"
#include "elsa/ml/layers/Options.h"

namespace elsa::ml {

/// A linear operator, from (batch, channel, domain...) to (batch, channel, range...). Its gradient is its transpose.
///
/// It is given host memory, on any backend. A model file cannot hold it, so to load one, add a builder for the type
/// "Operator" to the `LayerRegistry`; the builder can tell such layers apart by their names.
class Operator : public Layer {
public:
    explicit Operator(SharedOperator<float> op, const NameOptions& options = {});
    explicit Operator(SharedOperator<double> op, const NameOptions& options = {});
    template <AnyLinearOperator Op>
    explicit Operator(const Op& op, const NameOptions& options = {})
        : Operator(SharedOperator<typename Op::Scalar>(op), options) {}
};

} // namespace elsa::ml
