#include "elsa/ml/training/Loss.h"

#include "elsa/core/detail/Names.h"
#include "elsa/ml/training/detail/Rules.h"

namespace elsa::ml {
namespace {

using detail::LossRule;

constexpr detail::Names<LossRule::Kind, 6> names{
    "loss",
    {"mse", "mae", "huber", "binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy"}};

Config crossEntropy(LossRule::Kind kind, const CrossEntropyOptions& options) {
    return {{"type", names[kind]}, {"from_logits", options.fromLogits}, {"weight", options.weight}};
}

} // namespace

LossRule detail::ruleOf(const Loss& loss) {
    const Config& config = loss.config();
    LossRule rule{names.parse(config.text("type"))};
    if (config.contains("weight"))
        rule.weight = requireWithin("a loss's weight", config.number("weight"), 0, 1e30);
    if (config.contains("delta"))
        rule.delta = requireWithin("Huber's delta", config.number("delta"), 1e-30, 1e30);
    rule.fromLogits = config.contains("from_logits") && config.flag("from_logits");
    return rule;
}

Loss::Loss(Config config) : config_(std::move(config)) {
    detail::ruleOf(*this);
}

MeanSquaredError::MeanSquaredError(const LossOptions& options)
    : Loss(Config{{"type", names[LossRule::Squared]}, {"weight", options.weight}}) {}

MeanAbsoluteError::MeanAbsoluteError(const LossOptions& options)
    : Loss(Config{{"type", names[LossRule::Absolute]}, {"weight", options.weight}}) {}

Huber::Huber(const HuberOptions& options)
    : Loss(Config{{"type", names[LossRule::Huber]}, {"delta", options.delta}, {"weight", options.weight}}) {}

BinaryCrossEntropy::BinaryCrossEntropy(const CrossEntropyOptions& options)
    : Loss(crossEntropy(LossRule::Binary, options)) {}

CategoricalCrossEntropy::CategoricalCrossEntropy(const CrossEntropyOptions& options)
    : Loss(crossEntropy(LossRule::Categorical, options)) {}

SparseCategoricalCrossEntropy::SparseCategoricalCrossEntropy(const CrossEntropyOptions& options)
    : Loss(crossEntropy(LossRule::SparseCategorical, options)) {}

} // namespace elsa::ml
