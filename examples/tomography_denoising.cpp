// Noise2Inverse from its parts, with a network of your own.
//
//     ./run tomography_denoising scan.h5 clean.tif [STEPS]

#include <elsa/elsa.h>

#include <cstdio>

namespace ml = elsa::ml;

ml::Tensor block(const ml::Tensor& x, elsa::Index filters) {
    const ml::ConvOptions relu{.activation = ml::Activation::Relu, .initializer = ml::Initializer::heUniform()};
    return ml::Conv2D(filters, 3, relu)(ml::Conv2D(filters, 3, relu)(x));
}

/// A U-Net with one level, from adjacent slices to the middle one.
ml::Model<float> network(elsa::Index channels) {
    const auto slices = ml::Input({channels, ml::any, ml::any});
    const auto fine = block(slices, 16);
    const auto coarse = block(ml::MaxPooling2D()(fine), 32);
    const auto both = ml::Concatenate()({fine, ml::Conv2DTranspose(16, 2, {.stride = 2})(coarse)});
    return {slices, ml::Conv2D(1, 1)(block(both, 16))};
}

int main(int count, char** arguments) try {
    if (count < 3)
        throw elsa::InputError("usage: tomography_denoising SCAN.h5 OUTPUT.tif [STEPS]");
    const elsa::Index steps = count > 3 ? std::stol(arguments[3]) : 500;

    const elsa::Scan scan = elsa::readScan(arguments[1]);
    const elsa::Index columns = scan.shape()[2];
    const elsa::Shape shape{scan.shape()[1], columns, columns};
    elsa::VolumeWriter output(arguments[2], shape);

    const auto lines = elsa::LineIntegrals(scan).read();
    const double center = elsa::findCenter(lines, scan.angles()).center;
    const elsa::Projector projector(elsa::ParallelBeam(scan.angles(), columns, {.center = center}), shape);
    const elsa::Noise2Inverse data(elsa::splitReconstructions(projector, lines));

    ml::Model<float> model = network(data.channels());
    model.compile(ml::MeanSquaredError(), ml::Adam({.learningRate = 3e-3, .schedule = ml::Schedule::oneCycle()}));
    model.fit(data.batches(), {.stepsPerEpoch = steps});

    output.write(data.apply(model));
    output.finish();
    std::printf("wrote %s, with the axis at column %.2f\n", arguments[2], center);
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
