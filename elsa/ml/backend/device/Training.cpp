#include "elsa/ml/backend/device/DeviceLayer.h"

namespace elsa::ml::detail::device {
namespace {

/// `work` has `NewtonSchulz::room`, and one number more.
void updateMatrix(Queue& queue, const Matrix& matrix, const Trained& part, float* work) {
    const Index size = matrix.rows * matrix.columns;
    const MuonDirection direction{part, work, work + NewtonSchulz::room(matrix.rows, matrix.columns)};
    queue.reduce(direction, 1, size);
    queue.launch(direction, size);
    const float* x = NewtonSchulz::iterate(
        matrix.rows, matrix.columns, work, [&](const Product& product) { queue.multiply(product); },
        [&](Index side, const float* gram, float* square) {
            queue.launch(MuonPolynomial{side, gram, square}, side * side);
        });
    queue.launch(MuonUpdate{part, static_cast<float>(NewtonSchulz::gain(matrix.rows, matrix.columns)), x}, size);
}

} // namespace

void addLoss(const Steps& steps, const LossRule& rule, const LossValues& values) {
    const Index terms = values.prediction.size() / (rule.overClasses() ? values.prediction.shape[1] : 1);
    const Value state = steps.stream.state;
    steps.sums("loss", {values.prediction, values.target, values.weights}, {values.gradient, state}, 1, terms,
               [=](const Frame& f) {
                   return LossSum{rule,
                                  values.prediction.layout(),
                                  rule.weight / static_cast<double>(terms),
                                  values.weights ? terms / values.weights.size() : 1,
                                  f[values.prediction],
                                  f[values.target],
                                  f[values.weights],
                                  f[values.gradient],
                                  f[state]};
               });
}

void addUpdate(const Steps& steps, const UpdateRule& rule, const UpdateValues& values) {
    const Value state = steps.stream.state;
    const Value gradients = values.gradients;
    for (const Range range : values.trainable)
        steps.in(Phase::Check).sums("gradient norm", {gradients}, {state}, 1, range.size(), [=](const Frame& f) {
            return GradientNorm{static_cast<float*>(f[gradients]) + range.begin, f[state]};
        });

    const Steps updates = steps.in(Phase::Update);
    const Value prepared = steps.stream.bytes(sizeof(PreparedUpdate));
    updates.each("prepare update", {state}, {prepared}, false, 1,
                 [=](const Frame& f) { return PrepareUpdate{rule, f[state], f[prepared]}; });
    const auto partAt = [=, weights = values.parameters, moments = values.moments](const Frame& f, Index offset) {
        const auto at = [&](const Value& buffer) { return static_cast<float*>(f[buffer]) + offset; };
        return Trained{f[prepared], at(weights), at(gradients), at(moments)};
    };
    for (const Range range : values.pointwise)
        updates.each("update", {gradients, prepared}, {values.parameters, values.moments}, false, range.size(),
                     [=](const Frame& f) {
                         return UpdateElements{partAt(f, range.begin), rule.kind == UpdateRule::Sgd, gradients.size()};
                     });
    for (const Matrix& matrix : values.matrices) {
        const Value work = steps.stream.tensor({NewtonSchulz::room(matrix.rows, matrix.columns) + 1});
        steps.stream.add(Phase::Update, {"update matrix",
                                         {gradients, prepared},
                                         {values.parameters, values.moments, work},
                                         false,
                                         [=, &queue = steps.queue](const Frame& f) {
                                             updateMatrix(queue, matrix, partAt(f, matrix.offset), f[work]);
                                         }});
    }
}

} // namespace elsa::ml::detail::device
