#include "elsa/ml/compile/Fusion.h"

#include "elsa/ml/layers/detail/ActivationSpecs.h"
#include "elsa/ml/layers/detail/ConvolutionSpec.h"
#include "elsa/ml/layers/detail/DenseSpec.h"
#include "elsa/ml/layers/detail/MergeSpecs.h"
#include "elsa/ml/layers/detail/NormalizationSpecs.h"

namespace elsa::ml::detail {
namespace {

/// The next node, if it alone reads this one and reads nothing else.
LoweredGraph::Node* soleReader(std::vector<LoweredGraph::Node>& nodes, std::size_t index) {
    const bool sole = index + 1 < nodes.size() && nodes[index].readers == 1 &&
                      nodes[index + 1].inputs == std::vector{static_cast<int>(index)};
    return sole ? &nodes[index + 1] : nullptr;
}

bool hasFiltersFirst(const Operation& op) {
    return op.is<DenseSpec>() || (op.is<ConvolutionSpec>() && !op.as<ConvolutionSpec>().transposed);
}

} // namespace

template <class T>
void fuse(std::vector<LoweredGraph::Node>& nodes, std::size_t index, Backend<T>& backend, Stream& stream) {
    LoweredGraph::Node& node = nodes[index];
    Operation& op = node.op;
    LoweredGraph::Node* next = soleReader(nodes, index);

    // A concatenation hands its inputs to its reader, and copies nothing.
    if (next != nullptr && op.is<ConcatenateSpec>() && backend.takesParts(next->op, op.inputs)) {
        next->inputs = node.inputs;
        next->op.wantsGradient = op.wantsGradient;
        node.fusedAway = true;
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

    // A ReLU's backward pass is done as its only reader writes the gradient.
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
        if (LoweredGraph::Node& before = nodes[node.inputs[i]];
            before.readers == 1 && before.op.is<ActivationSpec>() &&
            before.op.as<ActivationSpec>().activation.kind() == Activation::Relu)
            op.masksGradient[i] = before.maskedByReader = backend.canMask(op);
}

template void fuse(std::vector<LoweredGraph::Node>&, std::size_t, Backend<float>&, Stream&);
template void fuse(std::vector<LoweredGraph::Node>&, std::size_t, Backend<double>&, Stream&);

} // namespace elsa::ml::detail
