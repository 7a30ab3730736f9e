#include "elsa/ml/compile/Fusion.h"

#include "elsa/ml/layers/detail/ActivationSpecs.h"
#include "elsa/ml/layers/detail/ConvolutionSpec.h"
#include "elsa/ml/layers/detail/DenseSpec.h"
#include "elsa/ml/layers/detail/ExpressionSpec.h"
#include "elsa/ml/layers/detail/MergeSpecs.h"
#include "elsa/ml/layers/detail/NormalizationSpecs.h"

namespace elsa::ml::detail {
namespace {

/// The next node, if it alone reads this one and reads nothing else.
LoweredGraph::Node* soleReader(std::vector<LoweredGraph::Node>& nodes, std::size_t index) {
    const bool sole = index + 1 < nodes.size() && nodes[index].readers == 1 && nodes[index + 1].readers > 0 &&
                      nodes[index + 1].inputs == std::vector{static_cast<int>(index)};
    return sole ? &nodes[index + 1] : nullptr;
}

bool hasFiltersFirst(const Operation& op) {
    return op.is<DenseSpec>() || (op.is<ConvolutionSpec>() && !op.as<ConvolutionSpec>().transposed);
}

/// The gradient of so long a formula still fits one kernel.
constexpr Index mostFusedCalls = 9;

/// Writes the formula of the input `place` into that of its only reader, if the result is small enough.
bool absorb(std::vector<LoweredGraph::Node>& nodes, LoweredGraph::Node& node, std::size_t place) {
    LoweredGraph::Node& before = nodes[node.inputs[place]];
    const auto* inner = expressionOf(before.op.spec.get(), ExpressionSpec::Formula);
    if (inner == nullptr || before.readers != 1 || before.op.outputShape != node.op.outputShape)
        return false;
    std::vector<int> inputs;
    const auto operandFor = [&](int source) {
        const Index found = std::ranges::find(inputs, source) - inputs.begin();
        if (found == std::ssize(inputs))
            inputs.push_back(source);
        return operand(found);
    };
    const Extent part =
        substitute(inner->terms[0], [&](const Extent& leaf) { return operandFor(before.inputs[leaf->input]); });
    auto fused = std::make_shared<ExpressionSpec>(node.op.as<ExpressionSpec>());
    fused->terms[0] = substitute(fused->terms[0], [&](const Extent& leaf) {
        return leaf->input == static_cast<Index>(place) ? part : operandFor(node.inputs[leaf->input]);
    });
    fused->operands = inputs.size();
    const auto isCall = [](const Extent& each) { return each->kind == Term::Call; };
    if (std::ranges::count_if(partsOf(fused->terms[0]), isCall) > mostFusedCalls ||
        std::ssize(inputs) >= Evaluate<float>::maxOperands)
        return false;

    for (const auto* list : {&node.inputs, &before.inputs})
        for (const int source : *list)
            --nodes[source].readers;
    node.op.wantsGradient.clear();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        ++nodes[inputs[i]].readers;
        node.op.wantsGradient.push_back(nodes[inputs[i]].op.differentiated && fused->passesGradient(i));
    }
    node.inputs = inputs;
    node.op.spec = fused;
    return true;
}

/// A concatenation copies nothing if all its readers take its inputs in its place, as further concatenations do.
template <class T>
bool handOnParts(std::vector<LoweredGraph::Node>& nodes, std::size_t index, const Backend<T>& backend) {
    const LoweredGraph::Node& node = nodes[index];
    std::vector<LoweredGraph::Node*> readers;
    for (LoweredGraph::Node& other : nodes)
        if (other.readers > 0 && !other.fusedAway && std::ranges::count(other.inputs, index) == 1 &&
            (other.op.is<ConcatenateSpec>() || backend.takesParts(other.op, node.op.inputs)))
            readers.push_back(&other);
    if (std::ssize(readers) != node.readers)
        return false;
    for (LoweredGraph::Node* reader : readers) {
        const auto place = std::ranges::find(reader->inputs, index) - reader->inputs.begin();
        const auto replace = [place](auto& list, const auto& parts) {
            list.insert(list.erase(list.begin() + place), parts.begin(), parts.end());
        };
        replace(reader->inputs, node.inputs);
        replace(reader->op.wantsGradient, node.op.wantsGradient);
    }
    for (const int input : node.inputs)
        nodes[input].readers += node.readers - 1;
    return true;
}

} // namespace

void fuseFormulas(std::vector<LoweredGraph::Node>& nodes) {
    for (LoweredGraph::Node& node : nodes)
        if (node.readers > 0 && expressionOf(node.op.spec.get(), ExpressionSpec::Formula) != nullptr)
            for (std::size_t place = 0; place < node.inputs.size();)
                place = absorb(nodes, node, place) ? 0 : place + 1;
}

template <class T>
void fuse(std::vector<LoweredGraph::Node>& nodes, std::size_t index, Backend<T>& backend, Stream& stream) {
    LoweredGraph::Node& node = nodes[index];
    Operation& op = node.op;
    LoweredGraph::Node* next = soleReader(nodes, index);

    if (op.is<ConcatenateSpec>()) {
        node.fusedAway = handOnParts(nodes, index, backend);
        return;
    }

    // A fixed batch normalisation becomes a part of the weights before it.
    if (next != nullptr && hasFiltersFirst(op) && next->op.is<BatchNormSpec>() && !next->op.training &&
        !next->op.differentiated)
        if (auto folded = backend.compileFolded(stream, op, next->op); !folded.empty()) {
            op.parameters = std::move(folded);
            next->fusedAway = true;
            next = soleReader(nodes, index + 1);
        }

    // An activation is applied as the output is written. Backward then knows only the activation's output.
    if (next != nullptr && next->op.is<ActivationSpec>()) {
        const Activation& activation = next->op.as<ActivationSpec>().activation;
        if ((!next->op.differentiated || slopeFollowsFromOutput(activation.kind())) &&
            backend.canFuse(op, activation)) {
            op.fused = activation;
            next->fusedAway = true;
        }
    }

    std::size_t last = index;
    while (last + 1 < nodes.size() && nodes[last + 1].fusedAway)
        ++last;
    for (const LoweredGraph::Node& other : nodes)
        if (other.readers > 0 && std::ranges::count(other.inputs, last) > 0)
            op.readers.push_back(&other.op);

    // A ReLU's backward pass is done as its only reader writes the gradient.
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
        if (LoweredGraph::Node& before = nodes[node.inputs[i]]; before.readers == 1 && before.isRelu())
            op.masksGradient[i] = before.maskedByReader = backend.canMask(op);
}

template void fuse(std::vector<LoweredGraph::Node>&, std::size_t, Backend<float>&, Stream&);
template void fuse(std::vector<LoweredGraph::Node>&, std::size_t, Backend<double>&, Stream&);

} // namespace elsa::ml::detail
