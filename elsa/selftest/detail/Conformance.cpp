#include "elsa/selftest/detail/Conformance.h"

#include "elsa/core/detail/Random.h"
#include "elsa/core/detail/Text.h"

namespace elsa::detail {
namespace {

template <class T>
DataContainer<T> drawn(const Shape& shape, Random& random, double low, double high) {
    DataContainer<T> values(shape);
    for (T& value : values)
        value = static_cast<float>(random.uniform(low, high));
    return values;
}

} // namespace

template <class T>
ml::Model<T> modelOf(const ConformanceRow& row, const ml::ModelOptions& options) {
    std::vector<ml::Tensor> inputs;
    inputs.reserve(row.inputs.size());
    for (const Shape& shape : row.inputs)
        inputs.push_back(ml::Input({shape.begin() + 1, shape.end()}));
    ml::Model<T> model(inputs, row.connect(inputs), options);
    Random random(1);
    for (const std::string& name : model.parameterNames()) {
        DataContainer<T> values = model.parameter(name);
        const double spread = values.rank() == 1 ? 0.2 : 0;
        for (T& value : values)
            value = static_cast<float>(static_cast<float>(value) + random.uniform(-spread, spread));
        model.setParameter(name, values);
    }
    model.compile(row.loss, row.optimizer);
    return model;
}

template <class T>
ml::Batch<T> batchOf(const ConformanceRow& row, const ml::Model<T>& model, Index step) {
    Random random = Random(2).fork(step);
    const std::string loss = row.loss.config().text("type");
    ml::Batch<T> batch;
    for (const Shape& shape : row.inputs)
        batch.inputs.add(drawn<T>(shape, random, -2, 2));
    for (const Shape& output : model.outputShapes(row.inputs)) {
        Shape terms = output;
        if (loss.ends_with("categorical_crossentropy"))
            terms[1] = 1;
        const bool labels = loss.starts_with("sparse");
        DataContainer<T> targets = drawn<T>(labels ? terms : output, random, 0, labels ? output[1] - 0.01 : 1);
        for (T& target : targets)
            target = labels ? std::floor(target) : target;
        batch.targets.add(targets);
        if (row.weighted)
            batch.weights.add(drawn<T>(terms, random, 0, 2));
    }
    return batch;
}

template <class T>
Trace traceOf(const ConformanceRow& row, const ml::ModelOptions& options) {
    ml::Model<T> model = modelOf<T>(row, options);
    Trace trace;
    for (Index step = 0; step < 3; ++step) {
        const auto record = [&](const char* what, const DataContainer<T>& values) {
            auto& group = trace[format("{} at step {}", what, step + 1)];
            group.insert(group.end(), values.begin(), values.end());
        };
        const ml::Batch<T> batch = batchOf(row, model, step);
        const ml::Gradients<T> gradients = model.gradients(batch);
        for (const auto& values : gradients.outputs)
            record("training output", values);
        for (const auto& values : gradients.inputs)
            record("input gradient", values);
        for (const auto& [name, values] : gradients.parameters)
            record("parameter gradient", values);
        trace["loss"].push_back(model.trainOnBatch(batch.inputs, batch.targets, batch.weights));
        for (const std::string& name : model.parameterNames())
            record("parameters", model.parameter(name));
        for (const auto& values : model.predictAll(batch.inputs))
            record("prediction", values);
    }
    return trace;
}

Deviation deviation(const Trace& got, const Trace& expected) {
    Deviation worst;
    for (const auto& [name, wanted] : expected) {
        const std::vector<double>& values = got.at(name);
        double scale = 1e-6;
        for (const double value : wanted)
            scale = std::max(scale, std::abs(value));
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            const double difference = std::abs(values.at(i) - wanted[i]) / scale;
            if (std::isnan(difference) || difference > worst.size)
                worst = {std::isnan(difference) ? INFINITY : difference, name};
        }
    }
    return worst;
}

template ml::Model<float> modelOf(const ConformanceRow&, const ml::ModelOptions&);
template ml::Model<double> modelOf(const ConformanceRow&, const ml::ModelOptions&);
template ml::Batch<float> batchOf(const ConformanceRow&, const ml::Model<float>&, Index);
template ml::Batch<double> batchOf(const ConformanceRow&, const ml::Model<double>&, Index);
template Trace traceOf<float>(const ConformanceRow&, const ml::ModelOptions&);
template Trace traceOf<double>(const ConformanceRow&, const ml::ModelOptions&);

} // namespace elsa::detail
