#include "elsa/projectors/detail/DeviceRays.h"

#include "elsa/core/Operators.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/ml/backend/device/CudaModule.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/compile/QuickCheck.h"
#include "elsa/projectors/detail/RampFilter.h"

namespace elsa::detail {
namespace {

/// The `Machine` of the device "emulated".
class HostMachine {
public:
    void* allocate(Index bytes) { return memory_.emplace_back(detail::allocate(bytes)).get(); }

    static void copy(void* to, Index toPitch, const void* from, Index fromPitch, Index bytes, Index count) {
        for (Index row = 0; row < count; ++row)
            std::copy_n(static_cast<const std::byte*>(from) + row * fromPitch, bytes,
                        static_cast<std::byte*>(to) + row * toPitch);
    }

    template <class Kernel>
    static void each(const Kernel& kernel, Index count) {
        for (Index i = 0; i < count; ++i)
            kernel(i);
    }

    static void filter(float* rows, Index count, Index pitch, const float* response, Index length) {
        const Fft fft(length);
        const auto values = fft.array();
        const auto spectrum = fft.array();
        for (float* row = rows; row < rows + count * pitch; row += pitch) {
            std::copy_n(row, length, values.get());
            fft.forward(values.get(), spectrum.get());
            std::transform(response, response + length, spectrum.get(), spectrum.get(), std::multiplies());
            fft.inverse(spectrum.get(), values.get());
            std::transform(values.get(), values.get() + length, row, [](Complex value) { return value.real(); });
        }
    }

private:
    std::vector<std::shared_ptr<std::byte>> memory_;
};

} // namespace

std::string projectorDevice(const std::string& device) {
    std::string name = ml::detail::resolveDevice(device);
    if (device != "auto" || !runsRayJobs(name))
        return name;
    static ml::detail::QuickCheck check;
    return check.passes("projectors", [&] { return raysDeviation(name); }) ? name : "cpu";
}

bool runsRayJobs(const std::string& device) {
    return device == "emulated" || ml::detail::gpuOf(device);
}

void runRayJob(const Application& how, const DeviceJob& job, const float* from, float* to) {
    if (const auto gpu = ml::detail::gpuOf(how.device)) {
        ELSA_CUDA_FUNCTION(elsaRunRays)(*gpu, how, job, from, to);
    } else {
        HostMachine machine;
        runDeviceJob(machine, how, job, from, to);
    }
}

RayJob fbpJob(const Projector& projector, Filter filter, bool toVolume) {
    const auto& beam = std::get<ParallelBeam>(projector.geometry());
    const RampFilter ramp(beam.columns(), filter);
    const std::vector<double> weights = viewWeights(beam.angles());
    RayJob job{raysOf(projector), toVolume, beam.columns(), ramp.margin(), ramp.response()};
    job.rays.columns = ramp.extended();
    for (std::size_t view = 0; view < weights.size(); ++view) {
        job.rays.views[view].origin += ramp.margin();
        job.rays.views[view].height = weights[view] / beam.pixelSize();
    }
    return job;
}

bool applyResident(const LinearOperator<float>& op, std::optional<int> gpu, Index count, const float* from, float* to) {
    const auto* adjoint = dynamic_cast<const Adjoint<float>*>(&op);
    const bool transposed = adjoint != nullptr;
    const LinearOperator<float>* original = transposed ? adjoint->original().get() : &op;
    const auto* inverse = dynamic_cast<const Fbp*>(original);
    const auto* projector = inverse != nullptr ? &inverse->projector() : dynamic_cast<const Projector*>(original);
    if (projector == nullptr || !runsRayJobs(projector->device()) || ml::detail::gpuOf(projector->device()) != gpu)
        return false;
    const Application how{projector->device(), transposed == (inverse == nullptr), true};
    for (Index i = 0; i < count; ++i, from += op.domain().size(), to += op.range().size())
        inverse != nullptr ? applyFbp(*projector, inverse->options().filter, how, from, to)
                           : applyProjector(*projector, how, from, to);
    return true;
}

double raysDeviation(const std::string& device) {
    const auto small = [](const Geometry& geometry) { return Projector(geometry, {2, 16, 18}, {.device = "cpu"}); };
    const Projector parallel = small(ParallelBeam(halfTurn(15), 21));
    const Projector cone = small(ConeBeam(fullTurn(15), 3, 21, {.sourceOrigin = 40, .sourceDetector = 70}));
    Random random(0);
    double worst = 0;
    for (const auto& [projector, filtered] : {std::pair{&parallel, true}, {&cone, true}, {&cone, false}})
        for (const bool toVolume : {false, true}) {
            std::vector<float> from((toVolume ? projector->range() : projector->domain()).size());
            std::ranges::generate(from, [&] { return static_cast<float>(random.uniform(-1, 1)); });
            const auto on = [&](const std::string& name) {
                std::vector<float> to((toVolume ? projector->domain() : projector->range()).size());
                filtered ? applyFbp(*projector, Filter::Ramp, {name, toVolume}, from.data(), to.data())
                         : applyProjector(*projector, {name, toVolume}, from.data(), to.data());
                return to;
            };
            worst = std::max(worst, ml::detail::relativeDeviation(on(device), on("emulated")));
        }
    return worst;
}

} // namespace elsa::detail
