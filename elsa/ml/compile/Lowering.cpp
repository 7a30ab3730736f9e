#include "elsa/ml/compile/Lowering.h"

#include "elsa/ml/graph/detail/Describe.h"
#include "elsa/ml/layers/detail/ActivationSpecs.h"
#include "elsa/ml/layers/detail/NormalizationSpecs.h"

namespace elsa::ml::detail {
namespace {

bool givesProbabilitiesFor(const Operation& op, const LossRule& rule) {
    if (rule.overClasses())
        return op.is<SoftmaxSpec>();
    return rule.kind == LossRule::Binary && op.is<ActivationSpec>() &&
           op.as<ActivationSpec>().activation.kind() == Activation::Sigmoid;
}

} // namespace

LoweredGraph::LoweredGraph(const Graph& graph, const PlanKey& key, const std::vector<LossRule>& rules) {
    const std::vector<Shape> shapes = graph.inferShapes(key.inputs);
    const auto append = [&](Node node) {
        for (const int input : node.inputs) {
            ++nodes[input].readers;
            node.op.wantsGradient.push_back(nodes[input].op.differentiated);
            node.op.differentiated |= nodes[input].op.differentiated;
        }
        nodes.push_back(std::move(node));
        return static_cast<int>(nodes.size()) - 1;
    };

    std::vector<int> lowered;
    for (const Graph::Node& source : graph.nodes) {
        const auto index = std::ssize(lowered);
        Node node{source.name, nullptr, select(lowered, source.inputs), {.node = index, .outputShape = shapes[index]}};
        node.op.differentiated = key.inputGradients && source.layer < 0;
        if (source.layer >= 0) {
            node.layer = &graph.layers[source.layer];
            node.op.spec = node.layer->state->spec;
            node.op.training = key.training && !(node.layer->frozen && node.op.is<BatchNormSpec>());
            node.op.differentiated = key.backward && !node.layer->frozen && parameterCount(*node.layer) > 0;
        }
        const auto epilogue = node.op.spec ? node.op.spec->epilogue() : nullptr;
        int last = append(std::move(node));
        if (epilogue)
            last = append({source.name, nullptr, {last}, {.spec = epilogue, .outputShape = shapes[index]}});
        lowered.push_back(last);
    }

    outputs = select(lowered, graph.outputs);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
        ++nodes[outputs[index]].readers;
        if (!key.loss)
            continue;
        Loss loss{outputs[index], rules[index]};
        if (!loss.rule.fromLogits && givesProbabilitiesFor(nodes[loss.node].op, loss.rule)) {
            loss.node = nodes[loss.node].inputs[0];
            loss.rule.fromLogits = true;
        }
        ++nodes[loss.node].readers;
        losses.push_back(loss);
    }
}

} // namespace elsa::ml::detail
