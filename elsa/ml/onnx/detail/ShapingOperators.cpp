#include "elsa/ml/layers/Merge.h"
#include "elsa/ml/layers/Shaping.h"
#include "elsa/ml/layers/detail/ResizingSpecs.h"
#include "elsa/ml/onnx/detail/Importer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace elsa::ml::detail::onnx {
namespace {

/// The axes that a node's lists refer to: the given ones, or else the first `count`.
Shape axesOf(const Importer& in, std::size_t input, std::size_t count) {
    Shape first(count);
    std::iota(first.begin(), first.end(), 0);
    Shape axes = in.integers("axes", first, input);
    Importer::require(axes.size() == count, "its axes do not fit its other lists");
    for (Index& axis : axes)
        axis = Importer::axis(axis, std::ssize(in.tensor().shape()));
    return axes;
}

void requireChannelAxis(const Importer& in) {
    Importer::require(
        Importer::axis(in.integer("axis", in.node().type == "Flatten" ? 1 : 0), std::ssize(in.tensor().shape())) == 1,
        "only the channel axis is supported");
}

/// By amounts for all axes. It adds no layer if they are 0.
Tensor padded(const Tensor& input, bool crop, Shape before, Shape after, PadMode mode = PadMode::Zero) {
    Importer::require(before[0] + before[1] + after[0] + after[1] == 0, "only the image axes are supported");
    if (std::ranges::max(before) + std::ranges::max(after) == 0)
        return input;
    const Padding amount(Shape(before.begin() + 2, before.end()), Shape(after.begin() + 2, after.end()));
    return Layer(std::make_shared<PadSpec>(std::ssize(before) - 2, crop, amount, mode), "")(input);
}

void pad(Importer& in) {
    const std::string mode = in.text("mode", "constant");
    Importer::require(mode == "reflect" || (mode == "constant" && in.number("value", 0, 2) == 0),
                      "only zeros and reflection are supported");
    const Shape pads = in.integers("pads", {}, 1);
    const Shape axes = axesOf(in, 3, pads.size() / 2);
    // What is added and what is removed, before and after.
    std::array<Shape, 4> amounts;
    amounts.fill(Shape(in.tensor().shape().size(), 0));
    for (std::size_t i = 0; i < 2 * axes.size(); ++i)
        amounts[(pads[i] < 0 ? 2 : 0) + i / axes.size()][axes[i % axes.size()]] = std::abs(pads[i]);
    in.give(padded(padded(in.tensor(), true, amounts[2], amounts[3]), false, amounts[0], amounts[1],
                   mode == "reflect" ? PadMode::Reflect : PadMode::Zero));
}

void slice(Importer& in) {
    const Shape starts = in.integers("starts", {}, 1);
    const Shape ends = in.integers("ends", {}, 2);
    Importer::require(ends.size() == starts.size() &&
                          in.integers("steps", Shape(ends.size(), 1), 4) == Shape(ends.size(), 1),
                      "only steps of 1 are supported");
    const Shape shape = in.tensor().shape();
    Shape before(shape.size(), 0);
    Shape after = before;
    for (std::size_t i = 0; const Index axis : axesOf(in, 3, starts.size())) {
        const Index start = starts[i];
        const Index end = ends[i++];
        if (const Index size = shape[axis]; size != any) {
            before[axis] = std::clamp<Index>(start < 0 ? start + size : start, 0, size);
            after[axis] = size - std::clamp<Index>(end < 0 ? end + size : end, 0, size);
            continue;
        }
        Importer::require(start >= 0 && (end < 0 || end > maxSize), "it needs the size of the axis, which is open");
        before[axis] = start;
        after[axis] = std::max<Index>(-end, 0);
    }
    const Range channels{std::exchange(before[1], 0), shape[1] - std::exchange(after[1], 0)};
    const Tensor cropped = padded(in.tensor(), true, before, after);
    in.give(channels.size() == shape[1] ? cropped : Slice(channels.begin, channels.end, {in.layerName()})(cropped));
}

void split(Importer& in) {
    requireChannelAxis(in);
    const Index channels = in.tensor().shape()[1];
    const auto count = std::max<Index>(std::ssize(in.node().outputs), 1);
    const Shape sizes = in.integers("split", Shape(count, (channels + count - 1) / count), 1);
    Index begin = 0;
    for (std::size_t output = 0; output < sizes.size(); ++output) {
        const Index end = std::min(begin + sizes[output], channels);
        in.give(Slice(std::exchange(begin, end), end, {in.layerName()})(in.tensor()), output);
    }
}

void concatenate(Importer& in) {
    requireChannelAxis(in);
    std::vector<Tensor> parts;
    parts.reserve(in.node().inputs.size());
    for (std::size_t index = 0; index < in.node().inputs.size(); ++index)
        parts.push_back(in.tensor(index));
    in.give(Concatenate({in.layerName()})(parts));
}

void reshape(Importer& in) {
    Shape target = integersOf(in.constant(1));
    const Shape shape = in.item(0).tensor->shape();
    if (in.item(0).stage == Item::GroupsNormalized) {
        Importer::require(target.size() == shape.size(), "it does not undo the reshaping before the normalisation");
        in.give({.tensor = in.item(0).tensor, .absorbing = in.readsAlone(0) ? in.item(0).absorbing : ""});
        return;
    }
    Importer::require(target.size() >= 2, "it must keep the batch");
    const Node* next = in.onlyReader();
    if (target.size() == 3 && target[2] == -1 && target[1] > 0 && next != nullptr &&
        next->type == "InstanceNormalization") {
        in.give({in.tensor(), Item::Grouped, static_cast<double>(target[1])});
        return;
    }

    // A number in the batch's place must be the file's own batch size; -1 must leave the samples whole.
    const bool inferred = target[0] == -1;
    Importer::require(inferred || target[0] == openSize || target[0] == 0 || target[0] == in.statedBatch(),
                      "it must keep the batch");
    for (std::size_t axis = 1; axis < target.size(); ++axis) {
        const bool copied = target[axis] == 0 && in.integer("allowzero", 0) == 0 && axis < shape.size();
        target[axis] = copied ? shape[axis] : target[axis] == openSize ? any : target[axis];
    }
    Importer::require(std::ranges::count(shape, any) == 1 || std::ranges::count(target, any) > (inferred ? 1 : 0),
                      "it needs known image sizes");
    in.give(Reshape({target.begin() + 1, target.end()}, {in.layerName()})(in.tensor()));
}

/// Squeeze and Unsqueeze.
void changeRank(Importer& in) {
    const bool adds = in.node().type == "Unsqueeze";
    Shape shape = in.tensor().shape();
    const Shape given = in.integers("axes", {}, 1);
    std::set<Index> axes;
    for (const Index axis : given)
        axes.insert(Importer::axis(axis, std::ssize(shape) + (adds ? std::ssize(given) : 0)));
    Importer::require(!axes.empty() && *axes.begin() > 0 && axes.size() == given.size(), "it must keep the batch");
    for (Index removed = 0; const Index axis : axes) {
        if (adds)
            shape.insert(shape.begin() + axis, 1);
        else
            shape.erase(shape.begin() + axis - removed++);
    }
    in.give(Reshape({shape.begin() + 1, shape.end()}, {in.layerName()})(in.tensor()));
}

void resize(Importer& in) {
    const std::string mode = in.text("mode", "nearest");
    const bool old = in.operatorSet() < 11;
    const std::string grid = in.text("coordinate_transformation_mode", old ? "asymmetric" : "half_pixel");
    const std::string rounding = in.text("nearest_mode", old ? "floor" : "round_prefer_floor");
    const bool centred = grid == "half_pixel" || grid == "pytorch_half_pixel" || grid == "half_pixel_symmetric";
    const bool nearest =
        mode == "nearest" && (centred ? rounding.starts_with("round") : grid == "asymmetric" && rounding == "floor");
    Importer::require((nearest || (mode == "linear" && centred)) &&
                          in.text("keep_aspect_ratio_policy", "stretch") == "stretch",
                      "only nearest and linear interpolation between pixel centres is supported");

    const Shape shape = in.tensor().shape();
    const bool bySize = in.has(3);
    const std::vector<double>& given = in.constant(bySize ? 3 : old ? 1 : 2).values;
    Shape factors(shape.size(), 1);
    for (std::size_t i = 0; const Index axis : axesOf(in, SIZE_MAX, given.size())) {
        const double wanted = given[i++];
        const double factor = !bySize ? wanted : axis == 0 ? 1 : shape[axis] == any ? 0 : wanted / shape[axis];
        Importer::require(factor >= 1 && factor <= (axis < 2 ? 1 : 1 << 16) && factor == std::floor(factor),
                          "only enlarging images by known, whole factors is supported");
        factors[axis] = static_cast<Index>(factor);
    }
    Importer::require(shape.size() > 2, "its input has no image axes");
    const auto spec = std::make_shared<UpSamplingSpec>(std::ssize(shape) - 2, Shape(factors.begin() + 2, factors.end()),
                                                       nearest ? Interpolation::Nearest : Interpolation::Linear);
    in.give(Layer(spec, in.layerName())(in.tensor()));
}

void flatten(Importer& in) {
    requireChannelAxis(in);
    in.give(in.tensor().shape().size() == 2 ? in.tensor() : Flatten({in.layerName()})(in.tensor()));
}

} // namespace

void addShapingOperators(Importer::Operators& operators) {
    operators.insert({{"Pad", pad},
                      {"Slice", slice},
                      {"Split", split},
                      {"Concat", concatenate},
                      {"Reshape", reshape},
                      {"Squeeze", changeRank},
                      {"Unsqueeze", changeRank},
                      {"Resize", resize},
                      {"Flatten", flatten}});
}

} // namespace elsa::ml::detail::onnx
