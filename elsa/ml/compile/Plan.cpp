#include "elsa/ml/compile/Plan.h"

#include "elsa/core/detail/Text.h"
#include "elsa/ml/backend/expressions/ExpressionLayer.h"
#include "elsa/ml/backend/expressions/TensorSteps.h"
#include "elsa/ml/compile/Arena.h"
#include "elsa/ml/compile/Fusion.h"
#include "elsa/ml/compile/Recompute.h"

#include <set>

namespace elsa::ml::detail {
namespace {

/// Has the backend's layers append their streams, in order and then in reverse.
template <class T>
class Compiler {
public:
    Compiler(const Graph& graph, const PlanKey& key, const PlanSettings& settings, Backend<T>& backend, Plan& plan)
        : graph_(graph), key_(key), settings_(settings), backend_(backend), plan_(plan),
          lowered_(graph, key, settings.losses), nodes_(lowered_.nodes), layers_(nodes_.size()),
          gradients_(nodes_.size()),
          stream_(plan.program, sizeof(T), [&](Stream& stream, const Value& from, const Value& to) {
              backend.compileReorder(stream, from, to);
          }) {}

    void compile() {
        plan_.state = stream_.state;
        if (settings_.fuse)
            fuseFormulas(nodes_);
        compileForward();
        compileLosses();
        if (key_.backward)
            compileBackward();
        if (key_.onlyUpdates || (key_.backward && key_.loss && !key_.inputGradients))
            compileUpdate();
        insertRecipes(plan_.program);
        placeValues(plan_.program, key_.threads > 1 && backend_.queue() == nullptr);
    }

private:
    using Node = LoweredGraph::Node;

    TensorSteps<T> steps() { return {backend_, stream_}; }

    Value fed(const Shape& shape) {
        Value value = stream_.tensor(shape);
        plan_.program.memory[value.id].fed = true;
        return value;
    }

    Value fetched(const Value& any) {
        Value value = stream_.as(any, plain);
        if (plan_.program.memory[value.id].storage != Storage::Arena) {
            const Value stored = std::exchange(value, stream_.like(value));
            steps().assign("copy", operand(0), {stored}, value);
        }
        plan_.program.memory[value.id].fetched = true;
        return value;
    }

    /// All losses of an output read one array.
    Value target(std::size_t output, const Shape& shape) {
        if (!plan_.targets[output])
            plan_.targets[output] = fed(shape);
        return {plan_.targets[output].id, shape};
    }

    /// It is made on first use: a node that is fused away has at most a backward stream.
    BackendLayer<T>& layerOf(std::size_t index) {
        if (!layers_[index])
            layers_[index] = makeExpressionLayer(nodes_[index].op, backend_);
        if (!layers_[index])
            layers_[index] = backend_.makeLayer(nodes_[index].op);
        return *layers_[index];
    }

    void compileForward() {
        for (std::size_t index = 0; index < key_.inputs.size(); ++index)
            plan_.inputs.push_back(nodes_[index].op.output = fed(key_.inputs[index]));
        plan_.targets.resize(key_.loss ? lowered_.outputs.size() : 0);
        for (const auto& [index, output] : lowered_.targets)
            nodes_[index].op.output = target(output, nodes_[index].op.outputShape);
        for (Node& node : nodes_) {
            node.op.winograd = settings_.winograd;
            for (std::size_t i = 0; node.layer != nullptr && i < node.layer->slots.size(); ++i) {
                const Slot& slot = node.layer->slots[i];
                const Storage storage = slot.statistic ? Storage::Statistics : Storage::Parameters;
                (slot.statistic ? node.op.statistics : node.op.parameters)
                    .push_back(node.owner != nullptr
                                   ? stream_.stored(Storage::Fixed, node.owner->offsetOf(slot), slot.parameter.shape)
                                   : stream_.stored(storage, slot.offset, slot.parameter.shape));
            }
        }
        for (std::size_t index = graph_.inputCount; index < nodes_.size(); ++index) {
            Node& node = nodes_[index];
            Operation& op = node.op;
            if (!op.spec || node.readers == 0)
                continue;
            for (const int input : node.inputs)
                op.inputs.push_back(nodes_[input].op.output);
            op.masksGradient.resize(op.inputs.size());
            stream_.subject = node.name;
            if (settings_.fuse && !node.fusedAway)
                fuse(nodes_, index, backend_, stream_);
            if (op.fused.kind() != Activation::Identity)
                stream_.subject += " + " + op.fused.name();
            op.output = node.fusedAway ? op.inputs[0] : layerOf(index).compileForwardStream(stream_, op);
        }
        stream_.subject = "output";
        for (const int output : lowered_.outputs)
            plan_.outputs.push_back(fetched(nodes_[output].op.output));
    }

    void compileLosses() {
        for (const Index count : key_.weightCounts)
            plan_.weights.push_back(fed({count}));
        for (const auto& [index, output, rule] : lowered_.losses) {
            const Operation& op = nodes_[index].op;
            const Value prediction = stream_.as(op.output, plain);
            const Index targets =
                prediction.size() / (rule.kind == LossRule::SparseCategorical ? op.outputShape[1] : 1);
            const LossValues values{prediction, rule.kind == LossRule::Given ? prediction : target(output, {targets}),
                                    plan_.weights.empty() ? Value{} : plan_.weights[output],
                                    op.differentiated ? stream_.tensor(op.outputShape) : Value{}};
            backend_.compileLoss(stream_, rule, values);
            if (values.gradient)
                addGradient(index, values.gradient);
        }
    }

    /// A tensor with several readers gets the sum of their gradients.
    void addGradient(int index, const Value& gradient) {
        Value& total = gradients_[index];
        if (!total) {
            total = gradient;
            return;
        }
        const Index block = nodes_[index].op.output.block;
        const Value a = stream_.as(total, block);
        const Value b = stream_.as(gradient, block);
        total = stream_.like(a);
        backend_.compileSum(stream_, a, b, total);
    }

    void compileBackward() {
        stream_.phase = Phase::Backward;
        for (std::size_t i = 0; !key_.loss && i < lowered_.outputs.size(); ++i) {
            plan_.outputGradients.push_back(fed(plan_.outputs[i].shape));
            addGradient(lowered_.outputs[i], plan_.outputGradients.back());
        }
        for (std::size_t index = nodes_.size(); index-- > graph_.inputCount;)
            if (nodes_[index].op.differentiated && gradients_[index])
                compileBackward(index);
        stream_.subject = "input";
        for (std::size_t index = 0; key_.inputGradients && index < graph_.inputCount; ++index)
            plan_.inputGradients.push_back(fetched(
                gradients_[index] ? gradients_[index] : steps().formula("no gradient", 0, {}, key_.inputs[index])));
        for (const Graph::Layer& layer : graph_.layers)
            for (const Slot& slot : layer.slots)
                if (!layer.frozen && !slot.statistic && !written_.contains(&layer))
                    steps().assign("no gradient", 0, {}, stream_.stored(Storage::Gradients, slot.offset, {slot.size}));
    }

    /// To a layer that accumulates. As the first reader of a ReLU it sees the whole gradient, and can mask that.
    void handOnGradient(std::size_t index) {
        Node& node = nodes_[index];
        const int input = node.inputs[0];
        node.op.earlierGradient = std::exchange(gradients_[input], {});
        const auto reads = [&](const Node& other) { return std::ranges::count(other.inputs, input) > 0; };
        if (settings_.fuse && nodes_[input].isRelu() && std::ranges::none_of(std::span(nodes_).first(index), reads))
            node.op.masksGradient[0] = nodes_[input].maskedByReader = true;
    }

    /// The first use of a layer writes its part of the flat gradient. Further uses write elsewhere, and are added.
    void compileBackward(std::size_t index) {
        Node& node = nodes_[index];
        const Value gradient = gradients_[index];
        Operation& op = node.op;
        const bool firstUse = written_.insert(node.layer).second;
        std::vector<Value> totals;
        for (std::size_t i = 0; i < op.parameters.size() && node.trains(); ++i) {
            totals.push_back(stream_.stored(Storage::Gradients, node.layer->slots[i].offset, op.parameters[i].shape));
            op.parameterGradients.push_back(firstUse ? totals[i] : stream_.like(totals[i]));
        }
        stream_.subject = node.name;
        if (!node.maskedByReader && layerOf(index).accumulates())
            handOnGradient(index);
        const std::vector<Value> results =
            node.maskedByReader ? std::vector{gradient} : layerOf(index).compileBackwardStream(stream_, op, gradient);
        for (std::size_t i = 0; !firstUse && i < totals.size(); ++i)
            backend_.compileSum(stream_, totals[i], op.parameterGradients[i], totals[i]);
        for (std::size_t i = 0; i < results.size(); ++i)
            if (op.wantsGradient[i])
                addGradient(node.inputs[i], results[i]);
    }

    void compileUpdate() {
        const Index length = graph_.parameterLength;
        UpdateValues values{stream_.stored(Storage::Parameters, 0, {length}),
                            stream_.stored(Storage::Gradients, 0, {length}),
                            stream_.stored(Storage::Moments, 0, {settings_.update.moments() * length})};
        // Neighbouring arrays form one range: the gaps between them hold zeros, and stay so.
        Index previousEnd = -1;
        const auto append = [&](std::vector<Range>& ranges, const Slot& slot) {
            if (ranges.empty() || ranges.back().end != previousEnd)
                ranges.push_back({slot.offset});
            ranges.back().end = slot.offset + slot.size;
        };
        for (const Graph::Layer& layer : graph_.layers)
            for (const Slot& slot : layer.slots) {
                if (slot.statistic)
                    continue;
                const Index rows = slot.size == 0 || slot.parameter.shape.empty() ? 1 : slot.parameter.shape[0];
                if (!layer.frozen) {
                    append(values.trainable, slot);
                    if (settings_.update.kind == UpdateRule::Muon && NewtonSchulz::takes(rows, slot.size / rows))
                        values.matrices.push_back({slot.offset, rows, slot.size / rows});
                    else
                        append(values.pointwise, slot);
                }
                previousEnd = slot.offset + slot.size;
            }
        stream_.subject = "optimizer";
        backend_.compileUpdate(stream_, settings_.update, values);
    }

    const Graph& graph_;
    const PlanKey& key_;
    const PlanSettings& settings_;
    Backend<T>& backend_;
    Plan& plan_;
    LoweredGraph lowered_;
    std::vector<Node>& nodes_;
    /// These two are by node.
    std::vector<BackendLayerPointer<T>> layers_;
    std::vector<Value> gradients_;
    std::set<const Graph::Layer*> written_;
    Stream stream_;
};

} // namespace

template <class T>
Plan compilePlan(const Graph& graph, const PlanKey& key, const PlanSettings& settings, Backend<T>& backend) {
    Plan plan;
    Compiler<T>(graph, key, settings, backend, plan).compile();
    return plan;
}

std::string describe(const Program& program) {
    constexpr std::array titles{"prepare (after the weights have changed)", "forward", "backward", "check", "update"};
    std::string text;
    for (std::size_t phase = 0; phase < titles.size(); ++phase) {
        if (!program.phases[phase].empty())
            text += format("{}\n", titles[phase]);
        for (const Step& step : program.phases[phase]) {
            text += "  " + step.name;
            if (const Value& result = step.writes[0];
                result.shape.size() > 1 && program.memory[result.id].storage == Storage::Arena)
                text += format(" -> {} {}", toString(result.shape), result.formatName());
            text += '\n';
        }
    }
    return text + format("arena {}, packed weights {}\n", formatBytes(static_cast<double>(program.arenaBytes)),
                         formatBytes(static_cast<double>(program.derivedBytes)));
}

template Plan compilePlan(const Graph&, const PlanKey&, const PlanSettings&, Backend<float>&);
template Plan compilePlan(const Graph&, const PlanKey&, const PlanSettings&, Backend<double>&);

} // namespace elsa::ml::detail
