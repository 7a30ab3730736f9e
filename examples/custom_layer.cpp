// A layer of your own: soft thresholding with a learned threshold. It is trained, saved and loaded again.
//
//     ./run custom_layer

#include "Shapes.h"

#include <cstdio>

namespace ml = elsa::ml;
using Array = elsa::DataContainer<float>;

/// Moves every value towards 0 by the threshold.
class Shrink : public ml::CustomLayer<float> {
public:
    std::string type() const override { return "Shrink"; }

    std::vector<ml::Parameter> parameters(const std::vector<elsa::Shape>& /*inputs*/) const override {
        return {{"threshold", {1}, ml::Initializer::constant(0.01)}};
    }

    void forward(const ml::LayerInputs<float>& in, Array& output) const override {
        const Array& x = in.inputs[0];
        for (elsa::Index i = 0; i < x.size(); ++i)
            output[i] = std::copysign(std::max(std::abs(x[i]) - in.parameters[0][0], 0.0F), x[i]);
    }

    void backward(const ml::LayerInputs<float>& in, const Array& gradient,
                  ml::LayerGradients<float>& out) const override {
        const Array& x = in.inputs[0];
        for (elsa::Index i = 0; i < x.size(); ++i)
            if (std::abs(x[i]) > in.parameters[0][0]) {
                out.inputs[0][i] = gradient[i];
                out.parameters[0][0] -= x[i] > 0 ? gradient[i] : -gradient[i];
            }
    }
};

int main() try {
    const Shapes data = drawShapes(128, 0);
    ml::Sequential<float> model({1, ml::any, ml::any}, {ml::Conv2D(1, 3), ml::Custom(Shrink(), {"shrink"})});
    model.compile(ml::MeanSquaredError(), ml::Adam({.learningRate = 0.02}));
    model.fit(data.noisy, data.clean, {.epochs = 10, .batchSize = 8, .progress = false});

    const auto path = std::filesystem::temp_directory_path() / "elsa-custom-layer.safetensors";
    model.save(path);
    ml::LoadOptions options;
    options.layers.add("Shrink",
                       [](const ml::Config&, const std::string& name) { return ml::Custom(Shrink(), {name}); });
    auto loaded = ml::Model<float>::load(path, options);
    std::filesystem::remove(path);

    const double before = ml::psnr(data.noisy, data.clean);
    const double after = ml::psnr(loaded.predict(data.noisy), data.clean);
    std::printf("threshold %.2f, PSNR from %.1f to %.1f dB\n", loaded.parameter("shrink.threshold")[0], before, after);
    return after > before + 5 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
