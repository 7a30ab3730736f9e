#include "elsa/ml/onnx/detail/Importer.h"

#include <algorithm>
#include <cmath>

namespace elsa::ml::detail::onnx {
namespace {

/// These operators make lists of sizes and amounts, so larger results are refused.
constexpr Index maxFolded = 1 << 12;

/// The entries of the first axis at `indices`.
Constant rowsOf(const Constant& whole, const Shape& indices) {
    Importer::require(!whole.shape.empty() && whole.shape[0] > 0, "its constant has no entries");
    const Index length = std::ssize(whole.values) / whole.shape[0];
    Importer::require(length * std::ssize(indices) <= maxFolded, "its result is too large");
    Constant result{whole.shape, {}, whole.integral};
    result.shape[0] = std::ssize(indices);
    for (const Index index : indices) {
        const auto first = whole.values.begin() + Importer::axis(index, whole.shape[0]) * length;
        result.values.insert(result.values.end(), first, first + length);
    }
    return result;
}

void literal(Importer& in) {
    if (in.node().value)
        return in.give(*in.node().value);
    const Config& attributes = in.node().attributes;
    Importer::require(attributes.values().size() == 1, "it has no value that is made of numbers");
    const std::string& name = attributes.values().begin()->first;
    const std::vector<double> values =
        name.ends_with('s') ? attributes.numbers(name) : std::vector{attributes.number(name)};
    in.give({name.ends_with('s') ? Shape{std::ssize(values)} : Shape{}, values, name.starts_with("value_int")});
}

void shapeOf(Importer& in) {
    const Shape shape = in.isConstant(0) ? in.constant(0).shape : in.tensor().shape();
    const auto bound = [&](const char* name, Index otherwise) {
        const Index given = in.integer(name, otherwise);
        return std::clamp<Index>(given < 0 ? given + std::ssize(shape) : given, 0, std::ssize(shape));
    };
    const Index start = bound("start", 0);
    Constant sizes = Constant::integers({shape.begin() + start, shape.begin() + std::max(start, bound("end", 99))});
    std::ranges::replace(sizes.values, any, openSize);
    in.give(sizes);
}

void filled(Importer& in) {
    const Shape shape = integersOf(in.constant(0));
    const Constant value = in.node().value.value_or(Constant{{}, {0}});
    Importer::require(elementCount(shape) <= maxFolded && value.values.size() == 1, "its result is too large");
    in.give({shape, std::vector(elementCount(shape), value.values[0]), value.integral});
}

void gather(Importer& in) {
    Importer::require(in.integer("axis", 0) == 0 && in.constant(1).shape.size() <= 1,
                      "only single entries are supported");
    Constant result = rowsOf(in.constant(0), integersOf(in.constant(1)));
    if (in.constant(1).shape.empty())
        result.shape.erase(result.shape.begin());
    in.give(result);
}

void foldSlice(Importer& in) {
    const Shape starts = in.integers("starts", {}, 1);
    const Shape ends = in.integers("ends", {}, 2);
    const Shape steps = in.integers("steps", {1}, 4);
    const Constant& whole = in.constant(0);
    Importer::require(starts.size() == 1 && ends.size() == 1 && steps.size() == 1 && steps[0] != 0 &&
                          !whole.shape.empty() && whole.shape[0] <= maxFolded &&
                          in.integers("axes", {0}, 3) == Shape{0},
                      "only the first axis of a small constant is supported");
    const Index size = whole.shape[0];
    const Index back = steps[0] < 0 ? 1 : 0;
    const auto bound = [&](Index given) {
        return std::clamp<Index>(given < 0 ? given + size : given, -back, size - back);
    };
    Shape indices;
    for (Index i = bound(starts[0]); back != 0 ? i > bound(ends[0]) : i < bound(ends[0]); i += steps[0])
        indices.push_back(i);
    in.give(rowsOf(whole, indices));
}

void foldConcatenate(Importer& in) {
    Constant result{{0}, {}, in.constant(0).integral};
    for (std::size_t index = 0; index < in.node().inputs.size(); ++index) {
        const Constant& part = in.constant(index);
        result.shape[0] += std::ssize(part.values);
        Importer::require(part.shape.size() == 1 && result.shape[0] <= maxFolded, "only short lists are supported");
        result.values.insert(result.values.end(), part.values.begin(), part.values.end());
    }
    in.give(result);
}

void foldReshape(Importer& in) {
    Constant result = in.constant(0);
    result.shape = integersOf(in.constant(1));
    Shape known = result.shape;
    std::erase(known, -1);
    std::ranges::replace(result.shape, -1, std::ssize(result.values) / std::max<Index>(elementCount(known), 1));
    in.give(result);
}

void unsqueeze(Importer& in) {
    Constant result = in.constant(0);
    Shape axes = in.integers("axes", {}, 1);
    Importer::require(axes.size() <= 8, "it has too many axes");
    for (Index& axis : axes)
        axis = Importer::axis(axis, std::ssize(result.shape) + std::ssize(axes));
    std::ranges::sort(axes);
    for (const Index axis : axes)
        result.shape.insert(result.shape.begin() + std::min(axis, std::ssize(result.shape)), 1);
    in.give(result);
}

void squeeze(Importer& in) {
    Constant result = in.constant(0);
    Importer::require(result.values.size() == 1, "only one number is supported");
    result.shape.clear();
    in.give(result);
}

void transpose(Importer& in) {
    const Constant& matrix = in.constant(0);
    Importer::require(matrix.shape.size() == 2 && in.integers("perm", {1, 0}) == Shape{1, 0},
                      "only matrices are supported");
    Constant result{{matrix.shape[1], matrix.shape[0]}, {}, matrix.integral};
    for (Index i = 0; i < std::ssize(matrix.values); ++i)
        result.values.push_back(matrix.values[i % matrix.shape[0] * matrix.shape[1] + i / matrix.shape[0]]);
    in.give(result);
}

void cast(Importer& in) {
    Constant result = in.constant(0);
    const Index type = in.integer("to", 0);
    result.integral = type == 6 || type == 7;
    Importer::require(result.integral || type == 1 || type == 11, "only casts to floats and integers are supported");
    for (double& value : result.values)
        value = result.integral ? std::trunc(value) : value;
    in.give(result);
}

} // namespace

void addFoldingOperators(Importer::Operators& operators) {
    operators.insert({{"Constant", literal},
                      {"Shape", shapeOf},
                      {"ConstantOfShape", filled},
                      {"Gather", gather},
                      {"Slice", foldSlice},
                      {"Concat", foldConcatenate},
                      {"Reshape", foldReshape},
                      {"Unsqueeze", unsqueeze},
                      {"Squeeze", squeeze},
                      {"Transpose", transpose},
                      {"Cast", cast},
                      {"Identity", [](Importer& in) { in.give(in.constant(0)); }}});
}

} // namespace elsa::ml::detail::onnx
