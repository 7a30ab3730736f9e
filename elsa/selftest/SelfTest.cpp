#include "elsa/selftest/SelfTest.h"

#include "elsa/core/Progress.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/geometry/Phantom.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/learned/Noise2Inverse.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/compile/QuickCheck.h"
#include "elsa/pipeline/Reconstruct.h"
#include "elsa/pipeline/Simulate.h"
#include "elsa/projectors/detail/FourierProjector.h"
#include "elsa/restoration/detail/Simulator.h"
#include "elsa/selftest/detail/Conformance.h"
#include "elsa/solvers/Solvers.h"

#include <algorithm>

namespace elsa {
namespace {

using namespace detail;
using Array = DataContainer<float>;

struct Case {
    std::string name;
    std::function<double()> measure;
};

enum class Wanted { Below, Above };

SelfTestResult run(const std::string& name, Wanted wanted, double limit, const std::vector<Case>& cases) {
    const double sign = wanted == Wanted::Below ? 1 : -1;
    SelfTestResult result{name, std::ssize(cases), 0, -sign * INFINITY, limit};
    Progress progress(name, result.cases, "cases");
    for (const Case& each : cases) {
        double figure = NAN;
        std::string outcome;
        try {
            figure = each.measure();
            outcome = format("{:.3g}", figure);
        } catch (const Interrupted&) {
            throw;
        } catch (const Error& error) {
            outcome = error.what();
        }
        figure = std::isnan(figure) ? sign * INFINITY : figure;
        result.worst = sign * std::max(sign * result.worst, sign * figure);
        if (sign * figure >= sign * limit && ++result.failures <= 5)
            result.messages.push_back(each.name + ": " + outcome);
        progress.advance();
    }
    result.seconds = progress.elapsed();
    return result;
}

std::vector<Case> conformanceCases(const std::string& device) {
    std::vector<Case> cases;
    std::vector<ConformanceRow> rows = conformanceTable();
    if (ml::detail::gpuOf(device))
        rows.push_back(largeRow());
    cases.reserve(cases.size() + rows.size());
    for (const ConformanceRow& row : rows)
        cases.push_back({row.name, [=] {
                             return deviation(traceOf<float>(row, {.device = device}),
                                              traceOf<double>(row, {.device = "reference"}))
                                 .size;
                         }});
    return cases;
}

Array noise(const Shape& shape, std::uint64_t seed) {
    Array values(shape);
    std::ranges::generate(values,
                          [random = Random(seed)]() mutable { return static_cast<float>(random.uniform(-1, 1)); });
    return values;
}

double difference(const Array& got, const Array& expected) {
    return ml::detail::relativeDeviation({got.begin(), got.end()}, {expected.begin(), expected.end()});
}

/// Of the law <A x, y> = <x, A' y>.
double transposeError(const LinearOperator<float>& op) {
    const Array x = noise(op.domain().shape(), 1);
    const Array y = noise(op.range().shape(), 2);
    const Array image = op(x);
    return std::abs(dot(image, y) - dot(x, op.applyAdjoint(y))) / std::sqrt(dot(image, image) * dot(y, y));
}

std::vector<Case> projectorCases(const std::string& device) {
    std::vector<Case> cases;
    const std::vector<double> angles{0.1, 2.9, -1.2, 0.8, 4.4, 1.6, 0};
    const ParallelBeam parallel(angles, 37, {0.5, 16.3});
    const ConeBeam cone(angles, 5, 37, {1, 16.3, 1.7, 0.04, 40, 75});
    for (const auto& [beam, voxel] :
         std::vector<std::pair<Geometry, double>>{{parallel, 0.4},
                                                  {parallel, 0.5},
                                                  {parallel, 1.3},
                                                  {FanBeam(angles, 37, {1, 16.3, 40, 75}), 0.5},
                                                  {cone, 0.6},
                                                  {VectorBeam::helical(cone, 1), 0.6}}) {
        const auto on = [=](const std::string& chosen) { return Projector(beam, {3, 24, 31}, {voxel, chosen}); };
        const auto add = [&](const char* law, const std::function<double()>& measure) {
            cases.push_back({format("{} ({}, voxels of {})", law, kindOf(beam), voxel), measure});
        };
        add("the projector's transpose", [=] { return transposeError(on(device)); });
        add("the CPU's projections", [=] {
            const Array x = noise({3, 24, 31}, 3);
            return difference(on(device)(x), on("cpu")(x));
        });
        if (circularBeam(beam) == nullptr)
            continue;
        add("FBP's transpose", [=] { return transposeError(Fbp(on(device))); });
        add("the CPU's FBP", [=] {
            const Array y = noise(on("cpu").range().shape(), 4);
            return difference(Fbp(on(device))(y), Fbp(on("cpu"))(y));
        });
    }
    return cases;
}

/// Each of them in a parallel beam wide enough for the Fourier method, or in a cone.
std::vector<Case> methodCases(const std::string& device) {
    const ParallelBeam parallel(halfTurn(40), 36, {1, 16.3});
    const ConeBeam cone(fullTurn(12), 5, 18, {.sourceOrigin = 40, .sourceDetector = 70});
    std::vector<Case> cases;
    const auto add = [&](const char* name, const Geometry& beam,
                         const std::function<Array(const Projector&, const Array&)>& method) {
        const auto on = [=](const std::string& chosen) {
            const Shape shape = rowsOf(beam) ? Shape{3, 14, 15} : Shape{3, 36, 36};
            const Array object = noise(shape, 5) + Array(shape).fill(1);
            return method(Projector(beam, shape, {.device = chosen}),
                          Projector(beam, shape, {.device = "cpu"})(object));
        };
        cases.push_back({format("{} ({})", name, kindOf(beam)), [=] { return difference(on(device), on("cpu")); }});
    };
    add("Fourier FBP", parallel,
        [](const Projector& op, const Array& y) { return fbp(op, y, {Filter::Ramp, FbpAlgorithm::Fourier}); });
    add("Fourier projections", parallel,
        [](const Projector& op, const Array& y) { return fourierPair(op)->apply(op.applyAdjoint(y)); });
    const SolverOptions<float> few{.iterations = 4, .progress = false};
    for (const Geometry& beam : {Geometry(parallel), Geometry(cone)}) {
        add("CGLS", beam, [=](const Projector& op, const Array& y) { return cgls(op, y, few); });
        add("SIRT", beam, [=](const Projector& op, const Array& y) { return sirt(op, y, few); });
        add("FISTA", beam, [=](const Projector& op, const Array& y) { return fista(op, y, few); });
        add("TV", beam, [=](const Projector& op, const Array& y) { return tv(op, y, 0.3, few); });
    }
    add("a draft and its restoration", parallel, [](const Projector& op, const Array& y) {
        const Simulator simulator{op.geometry(), op.options(), 36, {}};
        auto network =
            ml::models::unet({.channels = restorerChannels, .width = 4, .depth = 1}, {.device = op.device()});
        const Draft draft = Drafter(Filter::Ramp, 0.2).placed(op, y, Box{{0, 36}, {0, 36}});
        return simulator.result(network, draft, {1, 0.5, 0.1}, {0, 3});
    });
    cases.push_back({"the cleaning of counts", [=] {
                         const Scan scan = simulate({.size = 32, .slices = 6, .views = 32, .photons = 300}).scan;
                         const auto on = [&](const std::string& chosen) {
                             const Silence quiet;
                             ReconstructOptions options{.geometry = {.center = 15.5, .tilt = 0.02}, .device = chosen};
                             options.scan.cleaning.rings = options.scan.cleaning.zingers = true;
                             return reconstruct(scan, options);
                         };
                         return difference(on(device), on("cpu"));
                     }});
    return cases;
}

/// A head whose line integrals are known exactly.
struct Head {
    explicit Head(const std::string& device)
        : projector(ParallelBeam(halfTurn(96), size), {3, size, size}, {.device = device}) {}

    static constexpr Index size = 64;
    Projector projector;
    Phantom phantom = Phantom::sheppLogan(size);
    Array truth = phantom.sample(projector.domain().shape());
    Array lines = phantom.project(projector.geometry(), 3);
};

double fbpQuality(const std::string& device) {
    const Head head(device);
    return volumePsnr(fbp(head.projector, head.lines), head.truth);
}

/// The network is small enough for the reference backend.
double denoisingGain(const std::string& device) {
    const Head head(device);
    const Array lines = head.lines + 10.0F * noise(head.lines.shape(), 4);
    const Noise2Inverse data(splitReconstructions(head.projector, lines),
                             {.neighbours = 1, .patchSize = 16, .batchSize = 4});
    auto network = ml::models::unet({.channels = data.channels(), .width = 8, .depth = 1}, {.device = device});
    network.compile(ml::MeanSquaredError(),
                    ml::Muon({.learningRate = 0.02, .schedule = ml::Schedule::oneCycle(0, 0.1)}));
    network.fit(data.batches(), {.stepsPerEpoch = 100});
    return volumePsnr(data.apply(network), head.truth) - volumePsnr(fbp(head.projector, lines), head.truth);
}

} // namespace

bool SelfTestReport::passed() const {
    return std::ranges::all_of(results, [](const SelfTestResult& result) { return result.failures == 0; });
}

SelfTestReport selfTest(const SelfTestOptions& options) {
    const std::string device = ml::detail::resolveDevice(options.device);
    return {
        ml::detail::openDevice<float>(device)->name(),
        {run("layers and training, error", Wanted::Below, 1e-4, conformanceCases(device)),
         run("projector laws, error", Wanted::Below, 1e-4, projectorCases(device)),
         run("methods beside the CPU, error", Wanted::Below, 1e-3, methodCases(device)),
         run("FBP, PSNR in dB", Wanted::Above, 24, {{"a head", [&] { return fbpQuality(device); }}}),
         run("denoising, gain in dB", Wanted::Above, 4, {{"a noisy head", [&] { return denoisingGain(device); }}})}};
}

} // namespace elsa
