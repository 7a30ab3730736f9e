#pragma once

#include "elsa/core/Communicator.h"
#include "elsa/ml/graph/Precision.h"
#include "elsa/preprocess/LineIntegrals.h"
#include "elsa/projectors/Filter.h"

namespace elsa {

/// How a scan is to be read. The names are those of the command's flags.
struct ScanOptions {
    std::optional<InputKind> input = {};
    std::optional<double> whiteLevel = {};
    std::optional<Range> viewRange = {};
    /// Of the volume, so after any binning.
    std::optional<Range> sliceRange = {};
    /// Allows several turns over the same angles, which might be a time series.
    bool averageTurns = false;
    CleaningOptions cleaning = {};
};

/// Rows and columns count on the unbinned detector, and lengths are in mm.
struct GeometryOptions {
    /// The detector column of the rotation axis, from 0. By default it is found.
    std::optional<double> center = {};
    /// In mm. By default the scan's; if it has none, values are per pixel.
    std::optional<double> pixelSize = {};
    /// The width and height of a slice. It crops or pads, and never resamples. By default it is the detector's columns,
    /// or the whole field of a full turn whose axis lies far from the middle.
    std::optional<Index> size = {};
    /// The row that `center` refers to, and that is level with a cone's source. By default the scan's, or the middle.
    std::optional<double> centerRow = {};
    /// In radians. A positive one moves the axis to higher columns at higher rows. With `std::nullopt` it is found.
    std::optional<double> tilt = 0.0;
    /// By default the pixel size times `bin`, over the magnification.
    std::optional<double> voxelSize = {};
    /// From the source to the axis and to the detector. They make it a fan or a cone beam. By default the scan's.
    std::optional<double> sourceOrigin = {};
    std::optional<double> sourceDetector = {};
    Index bin = 1;
};

enum class OutputType { Float32, Uint16 };

/// Where a volume goes.
struct OutputOptions {
    /// As for `VolumeWriter`, or a folder for TIFF slices, whose name ends in a slash.
    std::filesystem::path path;
    /// A PNG of the middle slice; when denoising, before and after.
    std::filesystem::path preview = {};
    bool overwrite = false;
    OutputType type = OutputType::Float32;
    /// The values that 0 and 65535 stand for. By default the volume's least and greatest.
    std::optional<std::pair<double, double>> range = {};
    /// An HTML page to judge the result by.
    std::filesystem::path report = {};
    /// Goes on where a job with the same scan, options and `path` has stopped.
    bool resume = false;
    /// A TOML file of the options as they were resolved, for the command's --config.
    std::filesystem::path saveConfig = {};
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
    /// The bytes that the job may hold, beside a volume that it returns. By default half of what is available.
    std::optional<double> memory = {};
    /// Its ranks do one job together, and all give the same scan and options. `device`, which may be a list, `threads`
    /// and `memory` are each rank's. An output must lie where all reach it; without one, all get the whole volume.
    Communicator communicator = {};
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
    /// As for `reconstruct`.
    std::optional<double> memory = {};
    Communicator communicator = {};
};

/// What a job found and did.
struct Report {
    /// (z, y, x)
    Shape shape;
    double center = 0;
    /// "1/mm" with the voxel size in mm, or "1/pixel" with the voxel size in unbinned pixels.
    std::string units;
    double voxelSize = 1;
    std::string device;
    /// Of training.
    Index steps = 0;
    double seconds = 0;
    std::vector<std::string> warnings;
    /// The choices that were made for the user.
    std::vector<std::string> assumptions = {};
    InputKind input = InputKind::Counts;
    /// In radians; the JSON has degrees, like the flag.
    double tilt = 0;
    /// Of denoising over FBP, in dB, judged without a clean reference.
    std::optional<double> estimatedGain = {};
    /// For 16-bit output: the values that 0 and 65535 stand for.
    std::optional<std::pair<double, double>> range = {};
    /// How many slabs this run has made, and how many slices it took over from an earlier one.
    Index slabs = 0;
    Index resumedSlices = 0;
    /// `device` lists those of this rank.
    int ranks = 1;
};

/// One object, as `--json` prints it.
std::string toJson(const Report& report);

} // namespace elsa
