#include "elsa/ml/onnx/detail/Importer.h"

#include "elsa/ml/graph/detail/Graph.h"

#include <algorithm>
#include <cmath>

namespace elsa::ml::detail::onnx {
namespace {

Importer::Operators operatorsOf(std::initializer_list<void (*)(Importer::Operators&)> files) {
    Importer::Operators operators;
    for (const auto add : files)
        add(operators);
    return operators;
}

} // namespace

Shape integersOf(const Constant& constant) {
    Shape values;
    for (const double value : constant.values) {
        Importer::require(value == std::floor(value), "it has a fraction where a whole number is expected");
        values.push_back(static_cast<Index>(std::clamp(value, -0x1p50, 0x1p50)));
    }
    return values;
}

Importer::Importer(const File& file, bool open) : file_(file) {
    static const Operators layers = operatorsOf({addWeightedOperators, addPointwiseOperators, addShapingOperators});
    static const Operators folds = operatorsOf({addFoldingOperators});
    if (file.operatorSet < 7 || file.nodes.size() > Graph::maxNodes)
        fail("it has the operator set {} and {} nodes, expected a set from 7 on and at most {}", file.operatorSet,
             file.nodes.size(), Graph::maxNodes);
    std::set<std::string> lacking;
    for (const Node& each : file.nodes) {
        if (!layers.contains(each.type) && !folds.contains(each.type))
            lacking.insert(each.type);
        for (const std::string& input : each.inputs)
            if (each.type != "Shape")
                readers_[input].push_back(&each);
    }
    if (std::string list; !lacking.empty()) {
        for (const std::string& type : lacking)
            list += (list.empty() ? "" : ", ") + type;
        fail("elsa lacks the operator{} {:.300}", lacking.size() > 1 ? "s" : "", list);
    }
    for (const Port& port : file.outputs)
        readers_[port.name].push_back(nullptr);

    for (const Port& port : file.inputs) {
        if (!port.isFloat || port.shape.size() < 2 || port.shape.size() > 5)
            fail("the input '{}' is {}, expected float32 (batch, channel, ...) with up to three image axes", port.name,
                 port.isFloat ? toString(port.shape) : "of another type");
        Shape sample(port.shape.begin() + 1, port.shape.end());
        if (open)
            std::fill(sample.begin() + 1, sample.end(), any);
        names_.insert(port.name);
        items_[port.name] = {inputs.emplace_back(Input(sample, port.name))};
    }
    for (const Node& each : file.nodes) {
        node_ = &each;
        try {
            const bool onConstants = each.inputs.empty() || isConstant(0);
            const bool folded = folds.contains(each.type) && (onConstants || !layers.contains(each.type));
            (folded ? folds : layers).at(each.type)(*this);
        } catch (const InputError& error) {
            fail("{}: {}", describe(each.type, each.name), error.what());
        }
    }
    for (const Port& port : file.outputs) {
        require(item(port.name).stage == Item::Whole, format("the output '{}' has no layer of its own", port.name));
        outputs.push_back(*item(port.name).tensor);
    }
}

const Constant* Importer::findConstant(const std::string& name) const {
    for (const auto* constants : {&folded_, &file_.constants})
        if (const auto found = constants->find(name); found != constants->end())
            return &found->second;
    return nullptr;
}

const Constant& Importer::constant(std::size_t input) const {
    require(isConstant(input), format("its input {} must be a constant", input));
    return *findConstant(node_->inputs[input]);
}

const Item& Importer::item(const std::string& name) const {
    const auto found = items_.find(name);
    require(found != items_.end(), format("'{}' must be a tensor that elsa computes from the inputs", name));
    return found->second;
}

const Item& Importer::item(std::size_t input) const {
    require(has(input), format("its input {} is missing", input));
    return item(node_->inputs[input]);
}

Tensor Importer::tensor(std::size_t input) const {
    require(item(input).stage == Item::Whole, "it reads a value that elsa has only as a part of GELU or of GroupNorm");
    return *item(input).tensor;
}

const Node* Importer::onlyReader() const {
    const auto found = node_->outputs.empty() ? readers_.end() : readers_.find(node_->outputs[0]);
    return found != readers_.end() && found->second.size() == 1 ? found->second[0] : nullptr;
}

Index Importer::integer(const char* name, Index otherwise) const {
    return node_->attributes.contains(name) ? node_->attributes.integer(name) : otherwise;
}

double Importer::number(const char* name, double otherwise, std::size_t input) const {
    if (!has(input))
        return node_->attributes.contains(name) ? node_->attributes.number(name) : otherwise;
    require(constant(input).values.size() == 1, format("its {} must be one number", name));
    return constant(input).values[0];
}

std::string Importer::text(const char* name, const char* otherwise) const {
    return node_->attributes.contains(name) ? node_->attributes.text(name) : otherwise;
}

Shape Importer::integers(const char* name, const Shape& otherwise, std::size_t input) const {
    if (has(input))
        return integersOf(constant(input));
    return node_->attributes.contains(name) ? integersOf({{}, node_->attributes.numbers(name)}) : otherwise;
}

Index Importer::axis(Index given, Index rank) {
    require(given >= -rank && given < rank, format("the axis {} does not exist", given));
    return given < 0 ? given + rank : given;
}

void Importer::require(bool condition, const std::string& otherwise) {
    if (!condition)
        throw InputError(otherwise);
}

std::string Importer::layerName() {
    std::string stem = node_->name.empty() ? lowerCase(node_->type) : node_->name;
    if (has(1) && node_->inputs[1].size() > 7 && node_->inputs[1].ends_with(".weight"))
        stem = node_->inputs[1].substr(0, node_->inputs[1].size() - 7);
    std::string name = stem;
    for (int count = 2; !names_.insert(name).second; ++count)
        name = format("{}_{}", stem, count);
    return name;
}

Layer Importer::shared(const std::function<Layer(const std::string& name)>& make) {
    const auto found = sharedLayers_.find(node_->inputs[1]);
    if (found == sharedLayers_.end())
        return sharedLayers_.try_emplace(node_->inputs[1], node_, make(layerName())).first->second.second;
    const auto& [first, layer] = found->second;
    const bool same =
        first->type == node_->type && first->attributes.values() == node_->attributes.values() &&
        std::equal(first->inputs.begin() + 1, first->inputs.end(), node_->inputs.begin() + 1, node_->inputs.end());
    return same ? layer : make(layerName());
}

void Importer::give(Item result, std::size_t output) {
    require(output < node_->outputs.size(), "it has too few outputs");
    items_[node_->outputs[output]] = std::move(result);
}

void Importer::give(Constant result) {
    require(!node_->outputs.empty() && elementCount(result.shape) == std::ssize(result.values),
            "its shapes do not fit");
    folded_[node_->outputs[0]] = std::move(result);
}

} // namespace elsa::ml::detail::onnx
