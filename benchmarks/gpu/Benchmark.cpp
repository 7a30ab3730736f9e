// elsa's side of check.py. It prints one JSON object.

#include <elsa/elsa.h>

#include <chrono>
#include <cmath>
#include <cstdio>

namespace {

using namespace elsa;

template <class F>
double secondsOf(const F& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Each step takes its batch from the host, and gives its loss back.
void timeStep(const std::string& device, ml::Precision precision, Index size, double seconds) {
    auto model = ml::models::unet({.width = 16, .depth = 3}, {.device = device, .precision = precision});
    model.compile(ml::MeanSquaredError(), ml::Adam());
    DataContainer<float> batch({8, 1, size, size});
    for (double phase = 0; float& value : batch)
        value = static_cast<float>(std::sin(++phase));

    const auto step = [&] { model.trainOnBatch(batch, batch); };
    for (int warming = 0; warming < 5; ++warming)
        step();
    double total = 0;
    int steps = 0;
    for (; total < seconds; ++steps)
        total += secondsOf(step);
    std::printf("{\"milliseconds\": %.4g}\n", 1000 * total / steps);
}

/// The time includes opening the device.
void timeDenoising(const std::string& device, ml::Precision precision, Index size, double seconds) {
    const Simulation foam = simulate({.size = size, .slices = 16, .photons = 400});
    Report report;
    const auto volume = denoise(foam.scan, {.time = seconds, .precision = precision, .device = device}, &report);
    const double before = volumePsnr(reconstruct(foam.scan, {.device = device}), foam.truth);
    std::printf("{\"gain\": %.4g, \"seconds\": %.4g, \"steps\": %lld}\n", volumePsnr(volume, foam.truth) - before,
                report.seconds, static_cast<long long>(report.steps));
}

} // namespace

int main(int count, char** arguments) {
    try {
        const std::vector<std::string> words(arguments, arguments + count);
        if (count != 6 || (words[1] != "step" && words[1] != "denoise"))
            throw InputError("usage: gpu_benchmark step|denoise DEVICE PRECISION SIZE SECONDS");
        setLogLevel(LogLevel::Warning);
        const auto measure = words[1] == "step" ? timeStep : timeDenoising;
        measure(words[2], ml::parsePrecision(words[3]), std::stoll(words[4]), std::stod(words[5]));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
