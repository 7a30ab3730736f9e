#include "elsa/ml/layers/detail/CustomSpec.h"

namespace elsa::ml {

Custom::Custom(std::shared_ptr<const CustomLayer<float>> layer, const NameOptions& options)
    : Layer(std::make_shared<detail::CustomSpec<float>>(std::move(layer)), options.name) {}

Custom::Custom(std::shared_ptr<const CustomLayer<double>> layer, const NameOptions& options)
    : Layer(std::make_shared<detail::CustomSpec<double>>(std::move(layer)), options.name) {}

} // namespace elsa::ml
