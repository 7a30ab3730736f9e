#pragma once

#include "elsa/ml/graph/Precision.h"
#include "elsa/preprocess/LineIntegrals.h"
#include "elsa/projectors/Filter.h"

namespace elsa {

/// How a scan is to be read. The names are those of the command's flags.
struct ScanOptions {
    std::optional<InputKind> input = {};
    std::optional<double> whiteLevel = {};
    std::optional<Range> viewRange = {};
    std::optional<Range> sliceRange = {};
    /// Allows several turns over the same angles, which might be a time series.
    bool averageTurns = false;
};

struct GeometryOptions {
    /// The detector column of the rotation axis, from 0. By default it is found.
    std::optional<double> center = {};
    /// In mm. By default the scan's; if it has none, values are per pixel.
    std::optional<double> pixelSize = {};
    /// The width and height of a slice, by default the detector's columns. It crops or pads, and never resamples.
    std::optional<Index> size = {};
};

/// Where a volume goes.
struct OutputOptions {
    /// As for `VolumeWriter`.
    std::filesystem::path path;
    /// A PNG of the middle slice; when denoising, before and after.
    std::filesystem::path preview = {};
    bool overwrite = false;
};

enum class Method { Fbp, Sirt, Cgls, Tv, Learned, Pnp };

/// "fbp", "sirt", "cgls", "tv", "learned", "pnp"
Method parseMethod(const std::string& name);
std::string toString(Method method);

struct ReconstructOptions {
    Method method = Method::Fbp;
    Filter filter = Filter::Ramp;
    ScanOptions scan = {};
    GeometryOptions geometry = {};
    std::string device = "auto";
    /// 0: all cores.
    int threads = 0;
    /// For the iterative methods. By default each chooses its own.
    std::optional<Index> iterations = {};
    std::optional<double> weight = {};
    /// The least and the greatest value of a voxel.
    std::optional<std::pair<double, double>> bounds = {};
    /// For `Learned` and `Pnp`.
    std::filesystem::path model = {};
};

struct DenoiseOptions {
    /// How long to train: in steps, or in seconds. By default the steps follow from the scan's size.
    std::optional<Index> steps = {};
    std::optional<double> time = {};
    /// A model file or an ONNX file to apply. It is trained further only if `steps` or `time` is given.
    std::filesystem::path model = {};
    /// Where to save the model. An existing file is replaced only with `overwrite`.
    std::filesystem::path saveModel = {};
    bool overwrite = false;
    std::uint64_t seed = 0;
    /// By default the model's, or else the ramp.
    std::optional<Filter> filter = {};
    ml::Precision precision = ml::Precision::Float32;
    ScanOptions scan = {};
    GeometryOptions geometry = {};
    std::string device = "auto";
    int threads = 0;
};

/// What a job found and did.
struct Report {
    /// (z, y, x)
    Shape shape;
    double center = 0;
    /// "1/mm" with the voxel size in mm, or "1/pixel" with a voxel size of 1.
    std::string units;
    double voxelSize = 1;
    std::string device;
    /// Of training.
    Index steps = 0;
    double seconds = 0;
    std::vector<std::string> warnings;
};

/// One object, as `--json` prints it.
std::string toJson(const Report& report);

} // namespace elsa
