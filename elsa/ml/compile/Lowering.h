#pragma once

#include "elsa/ml/compile/Plan.h"

namespace elsa::ml::detail {

/// A graph for known shapes, in which `activation` options have become nodes of their own.
struct LoweredGraph {
    struct Node {
        std::string name;
        /// Null for an input and for an `activation` option.
        const Graph::Layer* layer = nullptr;
        std::vector<int> inputs;
        /// Its spec is null for an input.
        Operation op;
        /// How many nodes, outputs and losses read it.
        int readers = 0;
        /// Whether a neighbour does its forward pass, and for a ReLU, whether its reader does its backward pass.
        bool fusedAway = false;
        bool maskedByReader = false;
    };

    /// Where a loss applies. After a softmax or a sigmoid, a cross-entropy reads their input: the logits.
    struct Loss {
        int node;
        LossRule rule;
    };

    LoweredGraph(const Graph& graph, const PlanKey& key, const std::vector<LossRule>& rules);

    /// The inputs come first.
    std::vector<Node> nodes;
    std::vector<int> outputs;
    std::vector<Loss> losses;
};

} // namespace elsa::ml::detail
