#include "elsa/io/ScanFile.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/io/detail/AngleLists.h"
#include "elsa/io/detail/Hdf5.h"

namespace elsa {
namespace {

using namespace detail;

constexpr const char* pixelSizePath = "/measurement/instrument/detector/actual_pixel_size_x";
constexpr Index maxViews = 10'000'000;

/// Only entries that count the optics in, and state their unit, are trusted.
std::optional<double> pixelSizeIn(const Hdf5File& file) {
    const std::map<std::string, double> millimetres{{"m", 1e3},   {"cm", 10},       {"mm", 1},         {"um", 1e-3},
                                                    {"µm", 1e-3}, {"micron", 1e-3}, {"microns", 1e-3}, {"nm", 1e-6}};
    for (const char* name : {pixelSizePath, "/measurement/instrument/objective/resolution",
                             "/measurement/instrument/detection_system/objective/resolution"})
        if (file.has(name) && millimetres.contains(file.unit(name)) && elementCount(file.shape(name)) == 1)
            if (const double size = file.numbers(name)[0] * millimetres.at(file.unit(name)); size > 1e-9 && size < 1e3)
                return size;
    return {};
}

AngleList anglesIn(const Hdf5File& file, const std::string& group, const std::string& owner) {
    for (const std::string& name : {group + "theta", group + "angles"}) {
        if (!file.has(name))
            continue;
        if (elementCount(file.shape(name)) > maxViews)
            fail<ShapeError>("{}: {} has the shape {}, expected one angle for each view", owner, name,
                             toString(file.shape(name)));
        return {file.numbers(name), file.unit(name)};
    }
    fail<FileError>("{}: has no angles, expected them in {}theta; give them with --angles FILE or --angles FIRST:LAST",
                    owner, group);
}

} // namespace

Scan readScan(const std::filesystem::path& path, const ReadOptions& options) {
    const Hdf5File file(path);
    const std::string owner = path.string();
    const std::string data = options.dataset.empty() ? "/exchange/data" : options.dataset;
    const std::string group = data.substr(0, data.rfind('/') + 1);
    if (!file.has(data))
        fail<FileError>("{}: has no dataset {}; name the projections with --dataset", owner, data);
    Frames projections = file.frames(data, 1);
    if (projections.count() > maxViews)
        fail<ShapeError>("{}: claims {} views, and the limit is {}", owner, projections.count(), maxViews);

    const auto beside = [&](const char* name) {
        return file.has(group + name) ? file.frames(group + name, 0) : Frames();
    };
    const bool given = !options.angles.empty();
    auto angles = resolveAngles(given ? givenAngles(options.angles, projections.count()) : anglesIn(file, group, owner),
                                options, given ? "--angles " + options.angles : owner);
    return {std::move(projections),
            std::move(angles),
            {beside("data_white"), beside("data_dark"), pixelSizeIn(file), path}};
}

void writeScan(const std::filesystem::path& path, const Scan& scan, bool overwrite) {
    std::vector<Hdf5Dataset> datasets;
    std::vector<const Frames*> stacks;
    for (const auto& [name, frames] : {std::pair{"/exchange/data", &scan.projections()},
                                       {"/exchange/data_white", &scan.flats()},
                                       {"/exchange/data_dark", &scan.darks()}})
        if (frames->count() > 0) {
            datasets.push_back({name, frames->shape(), false, {{"axes", "theta:y:x"}}});
            stacks.push_back(frames);
        }
    datasets.push_back({"/exchange/theta", {scan.shape()[0]}, true, {{"units", "degrees"}}});
    if (scan.pixelSize())
        datasets.push_back({pixelSizePath, {1}, true, {{"units", "mm"}}});

    AtomicFile file(path, overwrite);
    const std::vector<std::uint64_t> offsets = layOutHdf5(file, datasets);
    for (std::size_t i = 0; i < stacks.size(); ++i) {
        file.seek(offsets[i]);
        for (Index frame = 0; frame < stacks[i]->count(); ++frame) {
            throwIfInterrupted();
            const DataContainer<float> values = stacks[i]->read({frame, frame + 1}, {0, scan.shape()[1]});
            file.append(asBytes(values.data(), values.size()));
        }
    }
    std::vector<double> degrees = scan.angles();
    for (double& angle : degrees)
        angle *= 180 / pi;
    file.seek(offsets[stacks.size()]);
    file.append(asBytes(degrees.data(), degrees.size()));
    if (const auto size = scan.pixelSize()) {
        file.seek(offsets.back());
        file.append(asBytes(&*size, 1));
    }
    file.commit();
}

} // namespace elsa
