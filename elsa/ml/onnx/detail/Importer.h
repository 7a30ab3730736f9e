#pragma once

#include "elsa/core/detail/Text.h"
#include "elsa/ml/graph/Layer.h"
#include "elsa/ml/onnx/detail/Proto.h"

#include <functional>
#include <set>

namespace elsa::ml::detail::onnx {

/// What a name in an ONNX graph stands for.
struct Item {
    /// Exporters spell some layers as several nodes. These are the values half-way, which only the next may read.
    enum Stage {
        Whole,
        /// `tensor` reshaped to (batch, `number` groups, rest), and then that normalised.
        Grouped,
        GroupsNormalized,
        /// erf(`tensor` / √2), and then `number` times the normal distribution function of `tensor`.
        Erf,
        NormalShare,
    };

    std::optional<Tensor> tensor = {};
    Stage stage = Whole;
    double number = 0;
    /// The layer whose bias, and for a normalisation whose weight too, can take in constants that follow.
    std::string absorbing = {};
    /// The tensor that this one is `number` times.
    std::optional<Tensor> unscaled = {};
};

/// Stands for an open size in the result of `Shape`.
inline constexpr double openSize = -0x1p40;

/// Turns nodes into layers, in their order. The functions for each operator work through it.
class Importer {
public:
    using Operator = std::function<void(Importer&)>;
    using Operators = std::map<std::string, Operator>;

    /// With `open`, image sizes are left open whatever the file says.
    Importer(const File& file, bool open);

    const Node& node() const { return *node_; }
    Index operatorSet() const { return file_.operatorSet; }
    /// The batch size that the file was exported with, which may be `any`.
    Index statedBatch() const { return file_.inputs.at(0).shape[0]; }

    // The current node's inputs.
    bool has(std::size_t input) const { return input < node_->inputs.size() && !node_->inputs[input].empty(); }
    bool isConstant(std::size_t input) const { return has(input) && findConstant(node_->inputs[input]) != nullptr; }
    const Constant& constant(std::size_t input) const;
    const Item& item(std::size_t input) const;
    Tensor tensor(std::size_t input = 0) const;
    /// Whether the current node alone reads this input.
    bool readsAlone(std::size_t input) const { return readers_.at(node_->inputs[input]).size() == 1; }
    /// The one node that reads the current one's output; null if there are more.
    const Node* onlyReader() const;

    // Its attributes. Later operator sets made inputs of some: `input` says where.
    Index integer(const char* name, Index otherwise) const;
    double number(const char* name, double otherwise, std::size_t input = SIZE_MAX) const;
    std::string text(const char* name, const char* otherwise) const;
    Shape integers(const char* name, const Shape& otherwise, std::size_t input = SIZE_MAX) const;
    /// An axis of a tensor of this rank, counted from the front.
    static Index axis(Index given, Index rank);

    /// Refuses the current node, unless `condition` holds.
    static void require(bool condition, const std::string& otherwise);

    /// A free name for a layer, after its weight or else its node.
    std::string layerName();
    /// The layer that an earlier node made from the same weights and attributes, or else a new one.
    Layer shared(const std::function<Layer(const std::string& name)>& make);

    void give(Item result, std::size_t output = 0);
    void give(const Tensor& result, std::size_t output = 0) { give(Item{result}, output); }
    void give(Constant result);

    std::vector<Tensor> inputs, outputs;
    /// The values of parameters, by their full names.
    std::map<std::string, std::vector<double>> parameters;

private:
    const Constant* findConstant(const std::string& name) const;
    const Item& item(const std::string& name) const;

    const File& file_;
    const Node* node_ = nullptr;
    std::map<std::string, Item> items_;
    std::map<std::string, Constant> folded_;
    std::map<std::string, std::vector<const Node*>> readers_;
    std::map<std::string, std::pair<const Node*, Layer>> sharedLayers_;
    std::set<std::string> names_;
};

// Each file of operators adds its own.
void addWeightedOperators(Importer::Operators& operators);
void addPointwiseOperators(Importer::Operators& operators);
void addShapingOperators(Importer::Operators& operators);
/// These work on constants alone, as in the arithmetic on shapes that exporters leave behind.
void addFoldingOperators(Importer::Operators& operators);

Shape integersOf(const Constant& constant);

} // namespace elsa::ml::detail::onnx
