#include "elsa/ml/compile/Lowering.h"

#include "elsa/ml/graph/detail/Describe.h"
#include "elsa/ml/layers/detail/ActivationSpecs.h"
#include "elsa/ml/layers/detail/NormalizationSpecs.h"

#include <ranges>

namespace elsa::ml::detail {
namespace {

bool givesProbabilitiesFor(const Operation& op, const LossRule& rule) {
    if (rule.overClasses())
        return op.is<SoftmaxSpec>();
    return rule.kind == LossRule::Binary && op.is<ActivationSpec>() &&
           op.as<ActivationSpec>().activation.kind() == Activation::Sigmoid;
}

} // namespace

LoweredGraph::LoweredGraph(const Graph& model, const PlanKey& key, const std::vector<LossPart>& parts)
    : model_(model), key_(key) {
    if (key.onlyUpdates)
        return;
    std::vector<int> inputs;
    inputs.reserve(key.inputs.size());
    for (const Shape& shape : key.inputs)
        inputs.push_back(append({"input", nullptr, {}, {.differentiated = key.inputGradients, .outputShape = shape}}));
    outputs = appendGraph(model, inputs, nullptr);
    for (const int output : outputs)
        ++nodes[output].readers;
    for (std::size_t i = 0; key.loss && i < parts.size(); ++i)
        appendLoss(parts[i]);
    for (const Node& node : std::views::reverse(nodes))
        for (const int input : node.inputs)
            nodes[input].readers += node.readers > 0 ? 1 : 0;
}

bool LoweredGraph::Node::isRelu() const {
    return op.is<ActivationSpec>() && op.as<ActivationSpec>().activation.kind() == Activation::Relu;
}

int LoweredGraph::append(Node node) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        node.op.wantsGradient.push_back(nodes[node.inputs[i]].op.differentiated && node.op.spec->passesGradient(i));
        node.op.differentiated |= node.op.wantsGradient.back();
    }
    nodes.push_back(std::move(node));
    return static_cast<int>(nodes.size()) - 1;
}

std::vector<int> LoweredGraph::appendGraph(const Graph& graph, std::vector<int> lowered, const LossPart* part) {
    std::vector<Shape> shapes(lowered.size());
    std::ranges::transform(lowered, shapes.begin(), [&](int input) { return nodes[input].op.outputShape; });
    shapes = graph.inferShapes(shapes);
    const Index keyed = part != nullptr ? std::ssize(nodes) : 0;
    for (std::size_t index = graph.inputCount; index < graph.nodes.size(); ++index) {
        const Graph::Node& source = graph.nodes[index];
        const Graph::Layer& layer = graph.layers[source.layer];
        const Graph::Layer* twin = part != nullptr ? twinIn(model_, layer) : &layer;
        Node node{source.name,
                  twin != nullptr ? twin : &layer,
                  select(lowered, source.inputs),
                  {.node = keyed + static_cast<Index>(index), .outputShape = shapes[index]},
                  twin != nullptr ? nullptr : part};
        const auto resolved = layer.spec().resolved(select(shapes, source.inputs));
        node.op.spec = resolved ? resolved : layer.state->spec;
        node.inputs.resize(layer.spec().operandCount(node.inputs.size()));
        node.op.training = key_.training && (node.trains() || !node.op.is<BatchNormSpec>());
        node.op.differentiated = key_.backward && node.trains() && parameterCount(layer) > 0;

        int last = append(std::move(node));
        if (const auto epilogue = layer.spec().epilogue())
            last = append({source.name, nullptr, {last}, {.spec = epilogue, .outputShape = shapes[index]}});
        lowered.push_back(last);
    }
    return select(lowered, graph.outputs);
}

void LoweredGraph::appendLoss(const LossPart& part) {
    Loss loss{outputs[part.output], part.output, part.rule};
    if (part.readsLogits || (!loss.rule.fromLogits && givesProbabilitiesFor(nodes[loss.node].op, loss.rule))) {
        loss.node = nodes[loss.node].inputs[0];
        loss.rule.fromLogits = true;
    }
    if (part.graph) {
        const Shape& prediction = nodes[loss.node].op.outputShape;
        const Shape shape =
            key_.targets.empty() ? prediction : part.inputShapes(prediction, key_.targets[part.output])[1];
        targets.emplace_back(append({"target", nullptr, {}, {.outputShape = shape}}), part.output);
        loss.node = appendGraph(*part.graph, {loss.node, targets.back().first}, &part)[0];
    }
    ++nodes[loss.node].readers;
    losses.push_back(loss);
}

} // namespace elsa::ml::detail
