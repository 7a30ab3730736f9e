// Trains a residual network on pairs of noisy and clean images, and tries it on others.
//
//     ./run supervised_denoising

#include "Shapes.h"

#include <cstdio>

namespace ml = elsa::ml;

int main() try {
    const Shapes training = drawShapes(256, 0);
    const Shapes test = drawShapes(64, 1);

    const auto image = ml::Input({1, ml::any, ml::any});
    const auto noise = ml::models::dncnn({.depth = 5, .width = 16})(image);
    ml::Model<float> model(image, ml::Subtract()({image, noise}));
    model.compile(ml::MeanSquaredError(), ml::Adam({.learningRate = 1e-2, .schedule = ml::Schedule::oneCycle()}),
                  {ml::Metric::psnr(), ml::Metric::ssim()});
    model.fit(training.noisy, training.clean, {.epochs = 15, .batchSize = 8, .validationSplit = 0.1});

    const double before = ml::psnr(test.noisy, test.clean);
    const double after = ml::psnr(model.predict(test.noisy), test.clean);
    std::printf("PSNR on unseen images: %.1f dB before, %.1f dB after\n", before, after);
    return after > before + 8 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
