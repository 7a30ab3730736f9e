#include "elsa/pipeline/Describe.h"

#include "elsa/core/detail/Logging.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/learned/Layers.h"
#include "elsa/ml/onnx/Onnx.h"
#include "elsa/ml/training/detail/Json.h"
#include "elsa/pipeline/Options.h"

#include <fstream>

namespace elsa {
namespace {

using namespace ml::detail;

/// Paths in warnings need not be UTF-8.
std::string printed(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

double degrees(double angle) {
    return std::round(angle * 180 / pi * 1e9) / 1e9;
}

/// By its name, or by the start of its header.
bool isModel(const std::filesystem::path& path) {
    std::error_code error;
    std::string start(9, '\0');
    if (std::filesystem::is_regular_file(path, error))
        std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    return path.extension() == ".safetensors" || path.extension() == ".onnx" ||
           (start.ends_with(std::string("\0\0\0\0{", 5)) && !start.starts_with("II") && !start.starts_with("MM"));
}

Description describeModel(const ml::Model<float>& model) {
    const Json notes = toJson(model.notes());
    std::string text = model.summary();
    for (const auto& [key, value] : notes.items())
        text += format("{}: {:.100}\n", key, printed(value));
    return {text, printed({{"kind", "model"},
                           {"inputs", model.inputShapes()},
                           {"layers", model.layerNames()},
                           {"parameters", model.parameterCount()},
                           {"notes", notes}})};
}

} // namespace

std::string toJson(const Report& report) {
    const auto range = report.range;
    return printed({{"shape", report.shape},
                    {"center", report.center},
                    {"units", report.units},
                    {"voxel_size", report.voxelSize},
                    {"device", report.device},
                    {"steps", report.steps},
                    {"seconds", report.seconds},
                    {"warnings", report.warnings},
                    {"assumptions", report.assumptions},
                    {"input", toString(report.input)},
                    {"tilt", degrees(report.tilt)},
                    {"estimated_gain", report.estimatedGain ? Json(*report.estimatedGain) : Json()},
                    {"offset", range ? range->first : 0},
                    {"scale", range ? (range->second - range->first) / 65535 : 1},
                    {"slabs", report.slabs},
                    {"resumed_slices", report.resumedSlices},
                    {"ranks", report.ranks}});
}

Description describe(const Scan& scan) {
    const double first = degrees(scan.angles().front());
    const double last = degrees(scan.angles().back());
    const Shape& shape = scan.shape();
    const auto pixel = scan.pixelSize();
    Description description{format("projections  {} views of {} rows and {} columns\n"
                                   "angles       {:g} to {:g} degrees\n"
                                   "flats        {}\n"
                                   "darks        {}\n"
                                   "pixel size   {}\n",
                                   shape[0], shape[1], shape[2], first, last, scan.flats().count(),
                                   scan.darks().count(), pixel ? format("{:g} mm", *pixel) : "not stated"),
                            {}};
    Json json{{"kind", "scan"},
              {"shape", shape},
              {"flats", scan.flats().count()},
              {"darks", scan.darks().count()},
              {"angles", {{"first", first}, {"last", last}}},
              {"pixel_size", pixel ? Json(*pixel) : Json()}};
    if (const ScanParts& parts = scan.parts(); parts.sourceOrigin && parts.sourceDetector) {
        description.text += format("source       {:g} mm to the axis, {:g} mm to the detector\n", *parts.sourceOrigin,
                                   *parts.sourceDetector);
        json.update({{"source_origin", *parts.sourceOrigin}, {"source_detector", *parts.sourceDetector}});
    }
    if (!scan.parts().warnings.empty())
        json["warnings"] = scan.parts().warnings;
    description.json = printed(json);
    return description;
}

Description describeFile(const std::filesystem::path& path, const ReadOptions& options) {
    return isModel(path) ? describeModel(ml::openModel(path, {"cpu", ml::tomographyLayers()}))
                         : describe(readScan(path, options));
}

} // namespace elsa
