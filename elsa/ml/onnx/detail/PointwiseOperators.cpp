#include "elsa/ml/layers/Dropout.h"
#include "elsa/ml/layers/Merge.h"
#include "elsa/ml/layers/Normalization.h"
#include "elsa/ml/onnx/detail/Importer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace elsa::ml::detail::onnx {
namespace {

/// A constant that is broadcast to a tensor, as one value for each channel.
std::vector<double> byChannel(const Constant& constant, const Shape& tensor) {
    const Index channels = tensor[1];
    const Index axis = std::ssize(constant.shape) - std::ssize(tensor) + 1;
    const bool fits =
        std::ssize(constant.values) == channels && axis >= 0 && axis <= 1 && constant.shape[axis] == channels;
    Importer::require(fits || (constant.values.size() == 1 && axis <= 1),
                      "its constant must be one number, or one for each channel");
    Importer::require(channels <= 1 << 16, "it has too many channels");
    return fits ? constant.values : std::vector(channels, constant.values[0]);
}

/// The input `index` times `factors` plus `shifts`, one of which is empty.
void affine(Importer& in, std::size_t index, const std::vector<double>& factors, const std::vector<double>& shifts) {
    const Item& item = in.item(index);
    const auto channels = static_cast<std::size_t>(in.tensor(index).shape()[1]);
    std::string name = in.readsAlone(index) ? item.absorbing : "";
    if (!name.empty() && in.parameters.at(name + ".weight").size() != channels && !factors.empty())
        name.clear();
    Tensor result = in.tensor(index);
    if (name.empty()) {
        // A frozen batch normalisation with neutral statistics is a fixed scale and shift.
        name = in.layerName();
        result = BatchNorm({.epsilon = 1e-30, .name = name}).freeze()(result);
        for (const auto& [part, value] :
             {std::pair{".weight", 1}, {".bias", 0}, {".running_mean", 0}, {".running_var", 1}})
            in.parameters[name + part].assign(channels, value);
    }
    for (std::size_t c = 0; c < factors.size(); ++c)
        for (const char* part : {".weight", ".bias"})
            in.parameters.at(name + part)[c] *= factors[c];
    for (std::size_t c = 0; c < shifts.size(); ++c)
        in.parameters.at(name + ".bias")[c] += shifts[c];
    in.give({.tensor = result, .absorbing = name});
}

void withConstant(Importer& in, std::size_t index) {
    const std::string& type = in.node().type;
    const Item& item = in.item(index);
    Importer::require(index == 0 || type == "Add" || type == "Mul", "its constant must come second");
    std::vector<double> values = byChannel(in.constant(1 - index), item.tensor->shape());
    for (double& value : values)
        value = type == "Div" ? 1 / value : type == "Sub" ? -value : value;
    const bool multiplies = type == "Mul" || type == "Div";
    const bool one = in.constant(1 - index).values.size() == 1;

    if (item.stage == Item::Erf && !multiplies && one && values[0] == 1)
        in.give({item.tensor, Item::NormalShare, 2});
    else if (item.stage == Item::NormalShare && multiplies && one)
        in.give({item.tensor, Item::NormalShare, item.number * values[0]});
    else if (multiplies && one && (item.absorbing.empty() || !in.readsAlone(index)))
        in.give({.tensor = Scale(values[0], {in.layerName()})(in.tensor(index)),
                 .number = values[0],
                 .unscaled = item.tensor});
    else
        affine(in, index, multiplies ? values : std::vector<double>(), multiplies ? std::vector<double>() : values);
}

/// Completes GELU: x, or a multiple of it, times its normal distribution function.
void gelu(Importer& in, const Item& share, const Item& other) {
    const bool direct = other.tensor->node() == share.tensor->node();
    Importer::require(other.stage == Item::Whole &&
                          (direct || (other.unscaled && other.unscaled->node() == share.tensor->node())),
                      "Erf is supported only as a part of GELU");
    const Tensor result = Activation(Activation::Gelu).layer({in.layerName()})(*share.tensor);
    const double factor = share.number * (direct ? 1 : other.number);
    in.give(factor == 1 ? result : Scale(factor)(result));
}

void arithmetic(Importer& in) {
    const std::string& type = in.node().type;
    for (const std::size_t index : {0, 1})
        if (in.isConstant(1 - index))
            return withConstant(in, index);
    for (const std::size_t index : {0, 1})
        if (type == "Mul" && in.item(index).stage == Item::NormalShare)
            return gelu(in, in.item(index), in.item(1 - index));
    Importer::require(type != "Div", "only division by a constant is supported");
    const NameOptions name{in.layerName()};
    const Layer layer = type == "Add" ? Layer(Sum(name)) : type == "Sub" ? Layer(Subtract(name)) : Multiply(name);
    in.give(layer({in.tensor(0), in.tensor(1)}));
}

void errorFunction(Importer& in) {
    const Item& item = in.item(0);
    Importer::require(item.unscaled && std::abs(item.number * std::numbers::sqrt2 - 1) < 1e-6,
                      "Erf is supported only as a part of GELU");
    in.give({item.unscaled, Item::Erf});
}

void activation(Importer& in, Activation::Kind kind, std::optional<double> alpha = {}) {
    in.give(Activation(kind, alpha).layer({in.layerName()})(in.tensor()));
}

void clip(Importer& in) {
    Importer::require(in.number("min", -1, 1) == 0, "only clipping from 0 upwards is supported");
    const double ceiling = in.number("max", INFINITY, 2);
    ceiling > 1e30 ? activation(in, Activation::Relu) : activation(in, Activation::ClippedRelu, ceiling);
}

void learnedRelu(Importer& in) {
    const PRelu layer({.name = in.layerName()});
    in.parameters[layer.name() + ".weight"] = byChannel(in.constant(1), in.tensor().shape());
    in.give(layer(in.tensor()));
}

void softmax(Importer& in) {
    // Before set 13, the axes from `axis` on counted as one.
    const Index rank = std::ssize(in.tensor().shape());
    const bool old = in.operatorSet() < 13;
    Importer::require(Importer::axis(in.integer("axis", old ? 1 : -1), rank) == 1 && (!old || rank == 2),
                      "only the channel axis is supported");
    in.give(Softmax({in.layerName()})(in.tensor()));
}

void sum(Importer& in) {
    std::vector<Tensor> terms;
    terms.reserve(in.node().inputs.size());
    for (std::size_t index = 0; index < in.node().inputs.size(); ++index)
        terms.push_back(in.tensor(index));
    in.give(Sum({in.layerName()})(terms));
}

} // namespace

void addPointwiseOperators(Importer::Operators& operators) {
    for (const char* type : {"Add", "Sub", "Mul", "Div"})
        operators[type] = arithmetic;
    for (const auto& [type, kind] : {std::pair{"Relu", Activation::Relu},
                                     {"Sigmoid", Activation::Sigmoid},
                                     {"Tanh", Activation::Tanh},
                                     {"Softplus", Activation::Softplus}})
        operators[type] = [kind](Importer& in) { activation(in, kind); };
    operators["LeakyRelu"] = [](Importer& in) { activation(in, Activation::LeakyRelu, in.number("alpha", 0.01)); };
    operators["Elu"] = [](Importer& in) { activation(in, Activation::Elu, in.number("alpha", 1)); };
    operators["Gelu"] = [](Importer& in) {
        Importer::require(in.text("approximate", "none") == "none", "its approximation is not supported");
        activation(in, Activation::Gelu);
    };
    operators["Swish"] = [](Importer& in) {
        Importer::require(in.number("alpha", 1) == 1, "only an alpha of 1 is supported");
        activation(in, Activation::Swish);
    };
    operators["Dropout"] = [](Importer& in) {
        Importer::require(in.number("training_mode", 0, 2) == 0, "it was exported in training mode");
        in.give(Dropout(in.number("ratio", 0.5, 1), {in.layerName()})(in.tensor()));
    };
    operators["Neg"] = [](Importer& in) { in.give(Scale(-1, {in.layerName()})(in.tensor())); };
    operators["Identity"] = [](Importer& in) { in.give(in.tensor()); };
    operators.insert(
        {{"Clip", clip}, {"PRelu", learnedRelu}, {"Softmax", softmax}, {"Sum", sum}, {"Erf", errorFunction}});
}

} // namespace elsa::ml::detail::onnx
