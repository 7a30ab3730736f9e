#pragma once

#include "elsa/ml/compile/Plan.h"

namespace elsa::ml::detail {

/// A graph for known shapes, followed by the graphs of its losses. `activation` options have become nodes of their own.
struct LoweredGraph {
    struct Node {
        std::string name;
        /// Null for an input and for an `activation` option.
        const Graph::Layer* layer = nullptr;
        /// Without those that only lend their sizes.
        std::vector<int> inputs;
        /// Its spec is null for an input and for a target.
        Operation op;
        /// For a layer that only this loss uses.
        const LossPart* owner = nullptr;
        /// How many nodes, outputs and losses read it. Nothing is computed for a node without any.
        int readers = 0;
        /// Whether a neighbour does its forward pass, and for a ReLU, whether its reader does its backward pass.
        bool fusedAway = false;
        bool maskedByReader = false;

        bool trains() const { return layer != nullptr && owner == nullptr && !layer->frozen; }
        bool isRelu() const;
    };

    /// Where a loss applies. After a softmax or a sigmoid, a cross-entropy reads their input: the logits.
    struct Loss {
        int node;
        std::size_t output;
        LossRule rule;
    };

    LoweredGraph(const Graph& model, const PlanKey& key, const std::vector<LossPart>& parts);

    /// The inputs come first.
    std::vector<Node> nodes;
    std::vector<int> outputs;
    /// The nodes through which targets enter the losses' graphs, each with its output.
    std::vector<std::pair<int, std::size_t>> targets;
    std::vector<Loss> losses;

private:
    int append(Node node);

    /// Returns the nodes of the graph's outputs. `part` is null for the model itself.
    std::vector<int> appendGraph(const Graph& graph, std::vector<int> lowered, const LossPart* part);
    void appendLoss(const LossPart& part);

    const Graph& model_;
    const PlanKey& key_;
};

} // namespace elsa::ml::detail
