#include "elsa/pipeline/Simulate.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Names.h"
#include "elsa/geometry/Phantom.h"
#include "elsa/io/ScanFile.h"
#include "elsa/io/VolumeFile.h"

#include <cmath>

namespace elsa {

using namespace detail;

Simulation simulate(const SimulateOptions& options) {
    const bool foam = Names<int, 2>{"phantom", {"foam", "shepp-logan"}}.parse(options.phantom) == 0;
    const auto size = static_cast<Index>(requireWithin("--size", options.size, 8, 1 << 16));
    const auto slices = static_cast<Index>(requireWithin("--slices", options.slices, 1, 100 * size));
    const auto views = static_cast<Index>(requireWithin("--views", options.views.value_or(size * 3 / 2), 1, 1e7));
    requireWithin("--photons", options.photons, 1, 1e9);
    requireWithin("--center", options.center.value_or(0), 0, size - 1);
    requireMemory(4.0 * slices * size * (2 * views + size), "the simulation", "lower --size, --slices or --views");

    const Phantom phantom = foam ? Phantom::foam(size, slices, options.seed) : Phantom::sheppLogan(size);
    DataContainer<float> lines =
        phantom.project(ParallelBeam(halfTurn(views), size, {.center = options.center}), slices);
    const float scale = 1 / std::max(std::ranges::max(lines), 1e-3F);
    DataContainer<float> truth = phantom.sample({slices, size, size});
    truth *= scale;

    DataContainer<float> flat({1, slices, size});
    const DataContainer<float> dark = flat;
    flat.fill(static_cast<float>(options.photons));
    return {{poissonCounts(lines *= scale, options.photons, options.seed), halfTurn(views), {flat, dark}},
            std::move(truth)};
}

Simulation simulateToFiles(const std::filesystem::path& scan, const std::filesystem::path& truth,
                           const SimulateOptions& options, bool overwrite) {
    if (const std::string ending = lowerCase(scan.extension().string()); ending != ".h5" && ending != ".hdf5")
        fail<FileError>("{}: a scan is written as HDF5, so its name must end in .h5", scan.string());
    if (sameFile(scan, truth))
        fail<FileError>("{}: is named for two outputs; choose another name", truth.string());
    for (const auto& path : {scan, truth})
        if (!path.empty())
            VolumeWriter::check(path, {1, 1, 1}, overwrite);

    Simulation result = simulate(options);
    writeScan(scan, result.scan, overwrite);
    if (!truth.empty())
        writeVolume(truth, result.truth, {overwrite});
    info("wrote {}: {}", scan.string(), toString(result.scan.shape()));
    return result;
}

double volumePsnr(const DataContainer<float>& volume, const DataContainer<float>& truth) {
    if (volume.shape() != truth.shape() || truth.rank() < 2 || truth.empty())
        fail<ShapeError>("volumePsnr: expected two volumes of one shape, got {} and {}", toString(volume.shape()),
                         toString(truth.shape()));
    const Index width = truth.shape().back();
    const Index height = truth.shape(truth.rank() - 2);
    double squares = 0;
    double count = 0;
    for (Index i = 0; i < truth.size(); ++i)
        if (std::hypot(i % width - (width - 1) / 2.0, i / width % height - (height - 1) / 2.0) < 0.47 * width) {
            squares += std::pow(volume[i] - truth[i], 2);
            ++count;
        }
    const auto [lowest, highest] = std::ranges::minmax(truth);
    return 10 * std::log10(std::pow(highest - lowest, 2) * count / squares);
}

} // namespace elsa
