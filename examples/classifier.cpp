// Tells noisy discs, squares and crosses apart.
//
//     ./run classifier

#include "Shapes.h"

#include <cstdio>

namespace ml = elsa::ml;

int main() try {
    const Shapes training = drawShapes(600, 0);
    const Shapes test = drawShapes(200, 1);

    const ml::BatchNormOptions relu{.activation = ml::Activation::Relu};
    ml::Sequential<float> model({1, 32, 32},
                                {ml::Conv2D(16, 3), ml::BatchNorm(relu), ml::MaxPooling2D(), ml::Conv2D(32, 3),
                                 ml::BatchNorm(relu), ml::MaxPooling2D(), ml::Conv2D(32, 3), ml::BatchNorm(relu),
                                 ml::GlobalAveragePooling(), ml::Dropout(0.1), ml::Dense(3), ml::Softmax()});
    std::printf("%s", model.summary().c_str());

    model.compile(ml::SparseCategoricalCrossEntropy(),
                  ml::AdamW({.learningRate = 1e-2, .schedule = ml::Schedule::cosine()}), {ml::Metric::accuracy()});
    model.fit(training.noisy, training.labels,
              {.epochs = 8, .batchSize = 16, .validationSplit = 0.1, .callbacks = {ml::EarlyStopping()}});

    const double accuracy = model.evaluate(test.noisy, test.labels).at("accuracy");
    std::printf("accuracy on unseen images: %.1f%%\n", 100 * accuracy);
    return accuracy > 0.9 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
