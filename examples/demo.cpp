// Simulates a low-dose scan, denoises it, and compares the result with the truth.
//
//     ./run demo

#include <elsa/elsa.h>

#include <cstdio>

int main(int count, char** arguments) try {
    const char* picture = count > 1 ? arguments[1] : "demo.png";
    const auto [scan, truth] = elsa::simulate({.size = 192, .slices = 16, .photons = 400});
    const auto noisy = elsa::reconstruct(scan);
    const auto clean = elsa::denoise(scan, {.effort = elsa::Effort::Quick});

    elsa::writePicture(picture, {noisy.slice(8), clean.slice(8), truth.slice(8)}, true);
    std::printf("PSNR before: %.1f dB\n", elsa::volumePsnr(noisy, truth));
    std::printf("PSNR after:  %.1f dB\n", elsa::volumePsnr(clean, truth));
    std::printf("before, after and the truth: %s\n", picture);
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
