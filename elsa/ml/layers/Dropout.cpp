#include "elsa/ml/layers/Dropout.h"

#include "elsa/ml/layers/detail/Builtins.h"
#include "elsa/ml/layers/detail/DropoutSpec.h"

namespace elsa::ml {

Dropout::Dropout(double rate, const NameOptions& options)
    : Layer(std::make_shared<detail::DropoutSpec>(rate), options.name) {}

void detail::registerDropout(LayerRegistry& registry) {
    registry.add("Dropout",
                 [](const Config& config, const std::string& name) { return Dropout(config.number("rate"), {name}); });
}

} // namespace elsa::ml
