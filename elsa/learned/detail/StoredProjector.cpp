#include "elsa/learned/detail/StoredProjector.h"

#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Geometries.h"

#include <cmath>

namespace elsa::detail {
namespace {

Geometry restoreGeometry(const ml::Config& config) {
    const std::string kind = config.text("geometry");
    const Index columns = config.integer("columns");
    if (kind == "vectors")
        return VectorBeam(viewVectorsFrom(config.numbers("vectors")), config.integer("rows"), columns,
                          config.flag("parallel") ? Rays::Parallel : Rays::Cone);
    const std::vector<double> angles = config.numbers("angles");
    const double pixel = config.number("pixel_size");
    const double center = config.number("center");
    if (kind == "parallel")
        return ParallelBeam(angles, columns, {pixel, center});
    if (kind == "fan")
        return FanBeam(angles, columns,
                       {pixel, center, config.number("source_origin"), config.number("source_detector")});
    if (kind != "cone")
        fail("unknown geometry '{}', expected one of: parallel, fan, cone, vectors", kind);
    return ConeBeam(angles, config.integer("rows"), columns,
                    {pixel, center, config.number("center_row"), config.number("tilt"), config.number("source_origin"),
                     config.number("source_detector"), config.number("pixel_height")});
}

bool agree(const std::string& key, double a, double b, double voxel) {
    if (key == "angles" || key == "tilt")
        return std::abs(std::remainder(a - b, 2 * pi)) <= 1e-3;
    if (key.starts_with("center"))
        return std::abs(a - b) <= 0.5;
    if (key == "z_offset" || key == "vectors")
        return std::abs(a - b) <= 1e-3 * voxel;
    return std::abs(a - b) <= 1e-3 * std::abs(a);
}

} // namespace

ml::Config storeProjector(const Projector& projector) {
    const Geometry& geometry = projector.geometry();
    const ProjectorOptions options = projector.options();
    ml::Config config{{"geometry", kindOf(geometry)},
                      {"columns", columnsOf(geometry)},
                      {"shape", projector.domain().shape()},
                      {"voxel_size", projector.voxelSize()}};
    if (const auto rows = rowsOf(geometry)) {
        config.set("rows", *rows);
        config.set("voxel_height", projector.domain().spacing()[0]);
        config.set("z_offset", options.zOffset);
    }
    if (const auto* beam = circularBeam(geometry)) {
        config.set("angles", beam->angles());
        config.set("pixel_size", beam->pixelSize());
        config.set("center", beam->center());
    }
    if (const auto* beam = divergentBeam(geometry)) {
        config.set("source_origin", beam->sourceOrigin());
        config.set("source_detector", beam->sourceDetector());
    }
    if (const auto* beam = std::get_if<ConeBeam>(&geometry)) {
        config.set("center_row", beam->centerRow());
        config.set("tilt", beam->tilt());
        config.set("pixel_height", beam->pixelHeight());
    }
    if (const auto* beam = std::get_if<VectorBeam>(&geometry)) {
        config.set("vectors", numbersOf(beam->vectors()));
        config.set("parallel", beam->rays() == Rays::Parallel);
    }
    return config;
}

Projector restoreProjector(const ml::Config& config) {
    const Geometry geometry = restoreGeometry(config);
    ProjectorOptions options{config.number("voxel_size"), "cpu"};
    if (rowsOf(geometry)) {
        options.voxelHeight = config.number("voxel_height");
        options.zOffset = config.number("z_offset");
    }
    return {geometry, config.integers("shape"), options};
}

std::optional<std::string> differenceBetween(const Projector& ofModel, const Projector& ofScan) {
    const auto words = [](const std::string& what, const auto& own, const auto& other) {
        return format("it was made for {} {}, and the scan has {}", what, own, other);
    };
    if (kindOf(ofModel.geometry()) != kindOf(ofScan.geometry()))
        return words("the geometry", kindOf(ofModel.geometry()), kindOf(ofScan.geometry()));
    if (ofModel.range().shape() != ofScan.range().shape())
        return words("projections of", toString(ofModel.range().shape()), toString(ofScan.range().shape()));
    if (ofModel.domain().shape() != ofScan.domain().shape())
        return words("a volume of", toString(ofModel.domain().shape()), toString(ofScan.domain().shape()));

    const ml::Config model = storeProjector(ofModel);
    const ml::Config scan = storeProjector(ofScan);
    for (const auto& [key, value] : model.values()) {
        if (const auto* number = std::get_if<double>(&value)) {
            if (!agree(key, *number, scan.number(key), ofModel.voxelSize()))
                return words("the " + key, format("{:g}", *number), format("{:g}", scan.number(key)));
        } else if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
            const std::vector<double> others = scan.numbers(key);
            for (std::size_t i = 0; i < numbers->size(); ++i)
                if (!agree(key, (*numbers)[i], others[i], ofModel.voxelSize()))
                    return words(format("{}[{}] =", key, i), format("{:g}", (*numbers)[i]), format("{:g}", others[i]));
        } else if (value != scan.values().at(key)) {
            return format("it and the scan differ in '{}'", key);
        }
    }
    return {};
}

} // namespace elsa::detail
