#include "elsa/ml/training/Optimizer.h"

#include "elsa/core/detail/Names.h"
#include "elsa/ml/training/detail/Rules.h"

namespace elsa::ml {
namespace {

using detail::UpdateRule;

constexpr detail::Names<UpdateRule::Kind, 4> optimizerNames{"optimizer", {"sgd", "adam", "adamw", "muon"}};

template <class Options>
Config withCommon(UpdateRule::Kind kind, const Options& options, Config config) {
    config.set("type", optimizerNames[kind]);
    config.set("learning_rate", options.learningRate);
    config.set("weight_decay", options.weightDecay);
    config.set("clip_norm", options.clipNorm);
    config.set("clip_value", options.clipValue);
    return config;
}

template <class Options>
Config adamConfig(UpdateRule::Kind kind, const Options& options) {
    return withCommon(kind, options,
                      {{"beta1", options.beta1}, {"beta2", options.beta2}, {"epsilon", options.epsilon}});
}

} // namespace

UpdateRule detail::ruleOf(const Optimizer& optimizer) {
    const Config& config = optimizer.config();
    const auto within = [&](const char* key, double low, double high) {
        return requireWithin(format("an optimizer's {}", key), config.number(key), low, high);
    };
    constexpr double belowOne = 0.999999;
    within("learning_rate", 0, 1e30);
    UpdateRule rule{.kind = optimizerNames.parse(config.text("type")),
                    .weightDecay = within("weight_decay", 0, 1e30),
                    .clipNorm = within("clip_norm", 0, 1e30),
                    .clipValue = within("clip_value", 0, 1e30)};
    if (rule.kind == UpdateRule::Sgd) {
        rule.beta1 = within("momentum", 0, belowOne);
        rule.nesterov = config.flag("nesterov");
    } else {
        rule.adamShare = rule.kind == UpdateRule::Muon ? within("adam_share", 0, 1e30) : 1;
        rule.beta1 = within("beta1", 0, belowOne);
        rule.beta2 = within("beta2", 0, belowOne);
        rule.epsilon = within("epsilon", 1e-30, 1e30);
    }
    return rule;
}

Optimizer::Optimizer(Config config, Schedule schedule) : config_(std::move(config)), schedule_(std::move(schedule)) {
    detail::ruleOf(*this);
}

Sgd::Sgd(const SgdOptions& options)
    : Optimizer(withCommon(UpdateRule::Sgd, options, {{"momentum", options.momentum}, {"nesterov", options.nesterov}}),
                options.schedule) {}

Adam::Adam(const AdamOptions& options) : Optimizer(adamConfig(UpdateRule::Adam, options), options.schedule) {}

AdamW::AdamW(const AdamWOptions& options) : Optimizer(adamConfig(UpdateRule::AdamW, options), options.schedule) {}

Muon::Muon(const MuonOptions& options)
    : Optimizer(
          withCommon(
              UpdateRule::Muon, options,
              {{"beta1", options.momentum}, {"beta2", 0.999}, {"epsilon", 1e-8}, {"adam_share", options.adamShare}}),
          options.schedule) {}

} // namespace elsa::ml
