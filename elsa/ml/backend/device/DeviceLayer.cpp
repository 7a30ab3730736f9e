#include "elsa/ml/backend/device/DeviceLayer.h"

namespace elsa::ml::detail::device {

void Steps::each(const char* name, Values reads, Values writes, bool inPlace, Index count,
                 std::function<Kernel(const Frame&)> make) const {
    stream.add(phase, {name, std::move(reads), std::move(writes), inPlace,
                       [&to = queue, count, make = std::move(make)](const Frame& f) { to.launch(make(f), count); }});
}

void Steps::sums(const char* name, Values reads, Values writes, Index sets, Index terms,
                 std::function<Reduction(const Frame&)> make) const {
    stream.add(phase, {name, std::move(reads), std::move(writes), false,
                       [&to = queue, sets, terms, make = std::move(make)](const Frame& f) {
                           to.reduce(make(f), sets, terms);
                       }});
}

void Steps::copyChannels(const char* name, const Value& from, const Value& to, Range channels, Index shift) const {
    each(name, {from}, {to}, false, to.size() / to.shape[1] * channels.size(), [=](const Frame& f) {
        return CopyChannels{f[from], from.layout(), f[to], to.layout(), channels.begin, channels.size(), shift};
    });
}

Value Steps::addScaled(double ofA, const Value& a, double ofB, const Value& b, const Value& result) const {
    each(b ? "sum" : "scale", {a, b}, {result}, true, a.size(), [=](const Frame& f) {
        return AddScaled{static_cast<float>(ofA), f[a], static_cast<float>(ofB), f[b], f[result]};
    });
    return result;
}

Value Steps::activate(const Value& x, const Value& bias, const Activation& activation) const {
    if (!bias && activation.kind() == Activation::Identity)
        return x;
    Value y = stream.like(x);
    each(bias ? "bias" : "activation", {x, bias}, {y}, true, x.size(), [=](const Frame& f) {
        return Activate{ActivationFunction<float>(activation), f[x], f[bias], x.shape[1], f[y]};
    });
    return y;
}

void Steps::channelSums(const Value& gradient, const Value& x, const Value& result) const {
    const Index channels = gradient.shape[1];
    if (result)
        sums("channel sums", {gradient, x}, {result}, channels, gradient.size() / channels,
             [=](const Frame& f) { return ChannelSums{f[gradient], f[x], channels, f[result]}; });
}

Value Steps::resample(std::vector<AxisMap> maps, bool transposed, const Value& from, const Shape& shape) const {
    maps.insert(maps.begin(), 3 - maps.size(), {});
    const Value x = channelsLast(from);
    Value y = channelsLast(shape);
    each(transposed ? "resample back" : "resample", {x}, {y}, false, y.size(), [=](const Frame& f) {
        return Resample{maps[0], maps[1], maps[2], transposed, Grid::of(x.shape), Grid::of(y.shape), f[x], f[y]};
    });
    return y;
}

} // namespace elsa::ml::detail::device
