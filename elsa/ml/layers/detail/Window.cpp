#include "elsa/ml/layers/detail/Window.h"

#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Names.h"

namespace elsa::ml::detail {
namespace {

constexpr Names<Padding::Mode, 3> modeNames{"padding", {"valid", "same", "explicit"}};

} // namespace

Shape expand(const char* option, const Sizes& sizes, Index rank, Index least) {
    if (sizes.values.size() != 1 && std::ssize(sizes.values) != rank)
        fail("{} takes one size, or one for each of the {} image axes, got {}", option, rank, toString(sizes.values));
    for (const Index size : sizes.values)
        requireCount(option, size, least);
    return sizes.values.size() == 1 ? Shape(rank, sizes.values[0]) : sizes.values;
}

Window::Window(Index rank, const Sizes& kernelSizes, const Sizes& strides, const Sizes& dilations,
               const Padding& padding)
    : kernel(expand("the kernel", kernelSizes, rank)), stride(expand("the stride", strides, rank)),
      dilation(expand("the dilation", dilations, rank)), mode(padding.mode),
      before(expand("the padding", padding.before, rank, 0)), after(expand("the padding", padding.after, rank, 0)) {
    for (Index axis = 0; axis < rank; ++axis)
        requireCount("the dilated kernel", along(axis, 1).span());
}

WindowAxis Window::along(Index axis, Index size) const {
    WindowAxis window{kernel[axis], stride[axis], dilation[axis]};
    if (mode == Padding::Explicit) {
        window.before = before[axis];
        window.after = after[axis];
    } else if (mode == Padding::Same) {
        const Index total =
            std::max<Index>((ceilDiv(size, window.stride) - 1) * window.stride + window.span() - size, 0);
        window.before = total / 2;
        window.after = total - window.before;
    }
    return window;
}

Shape Window::outputShape(const Shape& input) const {
    Shape output = input;
    for (Index axis = 0; axis < rank(); ++axis) {
        const Index size = input[axis + 2];
        if (size == any)
            continue;
        const WindowAxis window = along(axis, size);
        const Index room = size + window.before + window.after - window.span();
        if (room < 0)
            fail<ShapeError>("the input {} is too small for the window {}", toString(input), toString(kernel));
        output[axis + 2] = room / window.stride + 1;
    }
    return output;
}

Footprint Window::footprint(const Shape& input, Index axis) const {
    const WindowAxis window = along(axis, input[axis + 2]);
    return {.first = -window.before, .last = window.span() - 1 - window.before, .stride = window.stride};
}

Config Window::config() const {
    return {{"kernel", kernel},           {"stride", stride}, {"dilation", dilation},
            {"padding", modeNames[mode]}, {"before", before}, {"after", after}};
}

Padding paddingFrom(const Config& config) {
    const Padding::Mode mode = modeNames.parse(config.text("padding"));
    return mode == Padding::Explicit ? Padding(config.integers("before"), config.integers("after")) : Padding(mode);
}

} // namespace elsa::ml::detail
