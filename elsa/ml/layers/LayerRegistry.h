#pragma once

#include "elsa/ml/graph/Config.h"
#include "elsa/ml/graph/Layer.h"

#include <functional>

namespace elsa::ml {

/// The layer types that a model file may name. A file can only choose among these, so loading runs no foreign code.
class LayerRegistry {
public:
    using Builder = std::function<Layer(const Config& config, const std::string& name)>;

    /// Starts with the built-in layers.
    LayerRegistry();

    /// Throws `InputError` if the type is there already.
    LayerRegistry& add(const std::string& type, Builder builder);

    Layer build(const std::string& type, const Config& config, const std::string& name) const;
    std::vector<std::string> types() const;

private:
    std::map<std::string, Builder> builders_;
};

} // namespace elsa::ml
