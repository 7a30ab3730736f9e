#include "elsa/methods/detail/Denoisers.h"

#include "elsa/core/detail/Memory.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/onnx/Onnx.h"
#include "elsa/ml/training/detail/ModelFile.h"
#include "elsa/restoration/detail/RestorerNotes.h"

namespace elsa::detail {

std::unique_ptr<SlabMethod> openDenoiser(const Request& request, const Staff& staff) {
    const DenoiseOptions& options = request.denoise;
    if (options.steps && options.time)
        fail("give either --steps or --time, not both");
    requireWithin("--steps", options.steps.value_or(1), 1, 1e9);
    requireWithin("--time, in seconds,", options.time.value_or(1), 1e-3, 1e9);
    requireWithin("--strength", options.strength, 0, 1);
    if (options.model.empty())
        return restoring(request, staff, {});
    ml::Model<float> model = options.model.open(loadingFor(options, staff));
    if (readRestorerNotes(model, options.model))
        return restoring(request, staff, std::move(model));
    return byNoise2Inverse(request, staff, std::move(model));
}

ml::LoadOptions loadingFor(const DenoiseOptions& options, const Staff& staff) {
    return {.device = staff.devices[0], .precision = options.precision};
}

void tryDevices(const Trial& trial, ml::Model<float>& network, const DenoiseOptions& options, Staff& staff,
                Workshop& workshop) {
    const auto copyOn = [&](const std::string& device) {
        return network.clone({.device = device, .seed = network.state().seed, .precision = options.precision});
    };
    // In the order of `ml::Precision`: how much more than float32's its rounding may show.
    const double coarseness = std::array{1, 10, 80}.at(static_cast<std::size_t>(options.precision));
    const std::vector<std::string> trusted = workshop.trustedDevices([&](const std::string& device) {
        ml::Model<float> tried = copyOn(device), plain = copyOn("cpu");
        return deviationIn(trial, tried, plain) / coarseness;
    });
    if (trusted[0] != staff.devices[0])
        network = copyOn(trusted[0]);
    staff.devices = trusted;
}

Index patchesOfDevice(const Staff& staff) {
    return std::max<Index>(ceilDiv<Index>(8, staff.all), 4);
}

Index batchSizeFor(const Staff& staff) {
    return std::ssize(staff.devices) * patchesOfDevice(staff);
}

std::uint64_t seedFor(const DenoiseOptions& options, const Pool& pool) {
    return pool.part == 0 ? options.seed : Random(options.seed).fork(pool.part).bits();
}

void copyToWorkers(std::vector<ml::Model<float>>& networks, const DenoiseOptions& options, const Staff& staff) {
    for (std::size_t worker = 1; worker < staff.devices.size(); ++worker) {
        auto state = std::make_unique<ml::detail::ModelState<float>>(
            networks[0].state().graph(),
            ml::ModelOptions{.device = staff.devices[worker], .precision = options.precision});
        state->network.assign(networks[0].state().network);
        networks.emplace_back(std::move(state));
    }
}

std::string deviceOf(const ml::Model<float>& first, const Staff& staff) {
    return staff.devices.size() == 1 ? first.device() : ml::detail::deviceList(staff.devices);
}

} // namespace elsa::detail
