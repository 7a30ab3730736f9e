#include "elsa/core/detail/Text.h"
#include "elsa/ml/backend/host/HostLayers.h"
#include "elsa/ml/layers/detail/NormalizationSpecs.h"
#include "elsa/ml/maths/StepState.h"

namespace elsa::ml::detail {
namespace {

/// The sets of image planes that share a mean and a variance: one channel of all samples, or a group of one sample.
struct Sets {
    explicit Sets(const Operation& op)
        : layout(op.inputs[0].layout()), epsilon(op.as<NormalizationSpec>().epsilon), byChannel(op.is<BatchNormSpec>()),
          count(byChannel ? layout.channels : layout.batch * op.as<GroupNormSpec>().groups),
          planes(layout.batch * layout.channels / count) {}

    Index setOf(Index plane) const { return byChannel ? plane % count : plane / planes; }

    /// Calls `visit(offset, channel)` for each element of a set, in a plain tensor.
    template <class F>
    void forEach(Index set, const F& visit) const {
        for (Index k = 0; k < planes; ++k) {
            const Index plane = byChannel ? k * count + set : set * planes + k;
            for (Index i = plane * layout.points, channel = plane % layout.channels; i < (plane + 1) * layout.points;
                 ++i)
                visit(i, channel);
        }
    }

    template <class F>
    double mean(Index set, const F& term) const {
        double sum = 0;
        forEach(set, [&](Index i, Index channel) { sum += term(i, channel); });
        return sum / static_cast<double>(planes * layout.points);
    }

    Layout layout;
    double epsilon;
    bool byChannel;
    Index count;
    Index planes;
};

template <class T>
class Normalization : public BackendLayer<T> {
public:
    Value compileForwardStream(Stream& stream, const Operation& op) override {
        const Sets sets(op);
        measures_ = op.training || !sets.byChannel;
        kept_ = {sets, stream.as(op.inputs[0], plain), op.parameters[0],
                 measures_ ? stream.tensor({sets.count}) : op.statistics[0],
                 measures_ ? stream.tensor({sets.count}) : op.statistics[1]};
        const Kept kept = *kept_;
        if (measures_)
            stream.add({"statistics", {kept.input}, {kept.mean, kept.variance}, false, [=](const Frame& frame) {
                            measure(kept, frame);
                        }});
        if (measures_ && sets.byChannel)
            addRunningStatistics<T>(stream, op, kept.mean, kept.variance);

        Value output = stream.like(kept.input);
        stream.add(
            {"normalize",
             {kept.input, kept.mean, kept.variance, kept.scale, op.bias()},
             {output},
             true,
             [=, shift = op.bias()](const Frame& frame) { normalize(kept, frame, frame[shift], frame[output]); }});
        return output;
    }

    std::vector<Value> compileBackwardStream(Stream& stream, const Operation& op, const Value& given) override {
        const Kept kept = *kept_;
        const Value gradient = stream.as(given, plain);
        const std::vector reads{gradient, kept.input, kept.mean, kept.variance, kept.scale};
        if (const auto& results = op.parameterGradients; !results.empty())
            stream.add({"normalize weight gradient", reads, results, false, [=](const Frame& frame) {
                            weightGradients(kept, frame, frame[gradient], frame[results[0]], frame[results[1]]);
                        }});
        if (!op.wantsGradient[0])
            return {{}};
        const Value result = stream.like(gradient);
        stream.add({"normalize gradient", reads, {result}, true, [=, measured = measures_](const Frame& frame) {
                        inputGradient(kept, frame, measured, frame[gradient], frame[result]);
                    }});
        return {result};
    }

private:
    struct Kept {
        Sets sets;
        Value input, scale, mean, variance;
    };

    /// The input of one set, with mean 0 and variance 1.
    struct Standardized {
        Standardized(const Kept& kept, const Frame& frame, Index set) : x(frame[kept.input]) {
            const T* means = frame[kept.mean];
            const T* variances = frame[kept.variance];
            mean = means[set];
            factor = static_cast<T>(1 / std::sqrt(variances[set] + kept.sets.epsilon));
        }
        T operator[](Index i) const { return (x[i] - mean) * factor; }

        const T* x;
        T mean, factor;
    };

    static void measure(const Kept& kept, const Frame& frame) {
        const T* x = frame[kept.input];
        T* means = frame[kept.mean];
        T* variances = frame[kept.variance];
        parallelFor(kept.sets.count, [&](Range mine) {
            for (Index set = mine.begin; set < mine.end; ++set) {
                const double mean = kept.sets.mean(set, [&](Index i, Index) { return x[i]; });
                means[set] = mean;
                variances[set] = kept.sets.mean(set, [&](Index i, Index) { return (x[i] - mean) * (x[i] - mean); });
            }
        });
    }

    static void normalize(const Kept& kept, const Frame& frame, const T* shift, T* y) {
        const T* scale = frame[kept.scale];
        parallelFor(kept.sets.count, [&](Range mine) {
            for (Index set = mine.begin; set < mine.end; ++set) {
                const Standardized z(kept, frame, set);
                kept.sets.forEach(set, [&](Index i, Index c) { y[i] = scale[c] * z[i] + shift[c]; });
            }
        });
    }

    static void weightGradients(const Kept& kept, const Frame& frame, const T* g, T* ofScale, T* ofShift) {
        const Layout& layout = kept.sets.layout;
        parallelFor(layout.channels, [&](Range mine) {
            for (Index c = mine.begin; c < mine.end; ++c) {
                double scale = 0;
                double shift = 0;
                for (Index plane = c; plane < layout.batch * layout.channels; plane += layout.channels) {
                    const Standardized z(kept, frame, kept.sets.setOf(plane));
                    for (Index i = plane * layout.points; i < (plane + 1) * layout.points; ++i) {
                        scale += g[i] * z[i];
                        shift += g[i];
                    }
                }
                ofScale[c] = scale;
                ofShift[c] = shift;
            }
        });
    }

    /// Measured statistics depend on the input too, which removes the gradient's parts along 1 and along z.
    static void inputGradient(const Kept& kept, const Frame& frame, bool measured, const T* g, T* result) {
        const T* scale = frame[kept.scale];
        const Sets& sets = kept.sets;
        parallelFor(sets.count, [&](Range mine) {
            for (Index set = mine.begin; set < mine.end; ++set) {
                const Standardized z(kept, frame, set);
                const T offset = measured ? sets.mean(set, [&](Index i, Index c) { return scale[c] * g[i]; }) : 0;
                const T slope = measured ? sets.mean(set, [&](Index i, Index c) { return scale[c] * g[i] * z[i]; }) : 0;
                sets.forEach(
                    set, [&](Index i, Index c) { result[i] = z.factor * (scale[c] * g[i] - offset - slope * z[i]); });
            }
        });
    }

    std::optional<Kept> kept_;
    bool measures_ = false;
};

} // namespace

template <class T>
void addRunningStatistics(Stream& stream, const Operation& op, const Value& mean, const Value& variance) {
    const Layout layout = op.inputs[0].layout();
    const auto count = static_cast<double>(layout.batch * layout.points);
    // One value has no variance, and leaves the running statistics alone.
    if (count < 2)
        return;
    const auto run = [=, running = op.statistics, stateValue = stream.state,
                      momentum = op.as<BatchNormSpec>().momentum](const Frame& frame) {
        const auto blend = [&](T* average, const T* batch, double factor) {
            for (Index c = 0; c < layout.channels; ++c)
                average[c] += momentum * (factor * batch[c] - average[c]);
        };
        if (const StepState* state = frame[stateValue]; state->finite()) {
            blend(frame[running[0]], frame[mean], 1);
            blend(frame[running[1]], frame[variance], count / (count - 1));
        }
    };
    stream.add(Phase::Update, {"running statistics", {mean, variance, stream.state}, op.statistics, false, run});
}

std::vector<Value> addFoldedWeights(Stream& stream, const Operation& op, const Operation& norm) {
    std::vector<Value> folded;
    for (const Value& model : {op.parameters[0], norm.bias()})
        folded.push_back({stream.bytes(model.size() * sizeof(float), Storage::Derived).id, model.shape});
    const std::vector from{op.parameters[0], op.bias(),          norm.parameters[0],
                           norm.bias(),      norm.statistics[0], norm.statistics[1]};
    const auto run = [=, epsilon = norm.as<BatchNormSpec>().epsilon](const Frame& frame) {
        std::array<const float*, 6> arrays{};
        std::ranges::transform(from, arrays.begin(), [&](const Value& value) -> const float* { return frame[value]; });
        const auto [weight, bias, scale, shift, mean, variance] = arrays;
        float* newWeight = frame[folded[0]];
        float* newBias = frame[folded[1]];
        for (Index filter = 0, length = folded[0].size() / folded[1].size(); filter < folded[1].shape[0]; ++filter) {
            const auto factor = static_cast<float>(scale[filter] / std::sqrt(variance[filter] + epsilon));
            for (Index i = filter * length; i < (filter + 1) * length; ++i)
                newWeight[i] = factor * weight[i];
            newBias[filter] = factor * ((bias != nullptr ? bias[filter] : 0) - mean[filter]) + shift[filter];
        }
    };
    stream.add(Phase::Prepare, {"fold batch normalisation", from, folded, false, run});
    return folded;
}

template <class T>
BackendLayerPointer<T> makeNormalizationLayer(const Operation& op) {
    return op.is<NormalizationSpec>() ? std::make_unique<Normalization<T>>() : nullptr;
}

template void addRunningStatistics<float>(Stream&, const Operation&, const Value&, const Value&);
template BackendLayerPointer<float> makeNormalizationLayer(const Operation&);
template BackendLayerPointer<double> makeNormalizationLayer(const Operation&);

} // namespace elsa::ml::detail
