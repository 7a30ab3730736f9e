#pragma once

#include "elsa/ml/graph/Layer.h"
#include "elsa/ml/layers/Options.h"

namespace elsa::ml {

/// Adds any number of tensors of one shape.
class Sum : public Layer {
public:
    explicit Sum(const NameOptions& options = {});
};

/// The first of two tensors minus the second.
class Subtract : public Layer {
public:
    explicit Subtract(const NameOptions& options = {});
};

/// Multiplies a tensor by a constant.
class Scale : public Layer {
public:
    explicit Scale(double factor, const NameOptions& options = {});
};

/// Multiplies two tensors of one shape, element by element.
class Multiply : public Layer {
public:
    explicit Multiply(const NameOptions& options = {});
};

/// Joins tensors along the channel axis.
class Concatenate : public Layer {
public:
    explicit Concatenate(const NameOptions& options = {});
};

} // namespace elsa::ml
