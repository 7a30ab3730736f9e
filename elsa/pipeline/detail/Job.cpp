#include "elsa/pipeline/detail/Job.h"

#include "elsa/core/Version.h"
#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/io/Picture.h"
#include "elsa/preprocess/Center.h"
#include "elsa/projectors/detail/DeviceRays.h"

#include <algorithm>
#include <cmath>

namespace elsa::detail {
namespace {

void checkAngles(const std::vector<double>& angles, bool averageTurns, const std::string& name) {
    const double seen = arcOf(angles, pi).length;
    if (seen < 1e-6)
        fail("{}: all its views look the same way, expected angles over half a turn; give them with --angles", name);
    if (!averageTurns && repeatsTurns(angles))
        fail("{}: it turns several times over the same angles, as a time series does; choose one turn with "
             "--view-range, or combine them with --average-turns",
             name);
    if (pi - seen > std::max(pi / 18, 4 * pi / angles.size()))
        warn("{}: the views cover {:.3g} of 180 degrees, so edges in the missing directions are lost; if the scan "
             "covers more, check --angle-unit",
             name, seen * 180 / pi);
}

} // namespace

Job::Job(const Scan& scan, const ScanOptions& reading, const GeometryOptions& geometry, const std::string& device,
         int threads, const OutputOptions* output)
    : threads_(threads), device_(projectorDevice(device)), output_(output), name_(scan.name()), taken_{scan.path()},
      lines_(scan, {reading.input, reading.whiteLevel, reading.viewRange}),
      rows_(reading.sliceRange.value_or(Range{0, scan.shape()[1]})), center_(geometry.center) {
    const Index columns = scan.shape()[2];
    rows_.end = rows_.end == toEnd ? scan.shape()[1] : rows_.end;
    if (rows_.begin < 0 || rows_.begin >= rows_.end || rows_.end > scan.shape()[1])
        fail("{}: --slice-range {}:{} must choose some of its {} slices", name_, rows_.begin, rows_.end,
             scan.shape()[1]);
    if (center_)
        requireWithin(name_ + ": --center, the detector column of the axis,", *center_, 0, columns - 1);
    const auto size = static_cast<Index>(requireWithin("--size", geometry.size.value_or(columns), 1, maxLength));
    const auto pixelSize = geometry.pixelSize ? geometry.pixelSize : scan.pixelSize();
    report_ = {.shape = {rows_.size(), size, size},
               .units = pixelSize ? "1/mm" : "1/pixel",
               .voxelSize = requireWithin("--pixel-size", pixelSize.value_or(1), 1e-12, 1e12),
               .device = device_};
    checkAngles(lines_.angles(), reading.averageTurns, name_);

    if (output_ == nullptr)
        return;
    requireFree(output_->path, output_->overwrite);
    VolumeWriter::check(output_->path, report_.shape, output_->overwrite);
    if (!output_->preview.empty() && lowerCase(output_->preview.extension().string()) != ".png")
        fail<FileError>("{}: the name of --preview must end in .png", output_->preview.string());
    if (!output_->preview.empty())
        requireFree(output_->preview, output_->overwrite);
}

void Job::requireFree(const std::filesystem::path& path, bool overwrite) {
    if (std::ranges::any_of(taken_, [&](const auto& other) { return sameFile(path, other); }))
        fail<FileError>("{}: is {}; choose another name", path.string(),
                        sameFile(path, taken_[0]) ? "the scan itself" : "named for two outputs");
    const AtomicFile probe(path, overwrite);
    taken_.push_back(path);
}

Index Job::slicesPerSlab(double sinograms, double slices, Index extra) const {
    const double slice = 4.0 * report_.shape[1] * report_.shape[2];
    const double sinogram = 4.0 * lines_.shape()[0] * lines_.shape()[2];
    const double each = sinograms * sinogram + slices * slice;
    const auto count = static_cast<Index>(std::clamp<double>(slabBytes / each - extra, 1, rows_.size()));
    const double held = std::min(count + extra, lines_.shape()[1]) * each;
    requireMemory(held + (output_ != nullptr ? 0 : slice * rows_.size()),
                  format("{}: a volume of {}", name_, toString(report_.shape)),
                  output_ != nullptr ? "make it smaller with --size" : "write it to a file, or choose a slice range");
    return count;
}

void Job::findAxis() {
    // The same rows whatever the slice range, so that a part of a volume equals that part of the whole.
    const Shape shape = lines_.shape();
    const Index wanted = std::clamp<Index>(slabBytes / 4 / shape[0] / shape[2], 1, 32);
    const Index step = ceilDiv(shape[1], wanted);
    const DataContainer<float> sample = lines_.read({(step - 1) / 2, shape[1]}, step);
    lines_.requireSignal();
    const CenterEstimate found = findCenter(sample, lines_.angles());
    center_ = std::round(found.center * 100) / 100;
    if (std::isinf(found.uncertainty))
        warn("{}: the rotation axis was not found, so the detector's middle is used; give it with --center", name_);
    else if (found.uncertainty > 0.5)
        warn("{}: the rotation axis at column {:.2f} is uncertain by about {:.1f}; if edges look doubled, give it with "
             "--center",
             name_, *center_, found.uncertainty);
    else
        info("rotation axis at column {:.2f}", *center_);
}

void Job::start(ml::Config notes) {
    if (!center_)
        findAxis();
    report_.center = *center_;
    if (output_ == nullptr) {
        volume_ = DataContainer<float>({report_.shape, std::vector(3, report_.voxelSize)});
        return;
    }
    notes.set("software", format("elsa {}", version()));
    notes.set("center", report_.center);
    notes.set("units", report_.units);
    notes.set("voxel_size", report_.voxelSize);
    notes.set("first_slice", rows_.begin);
    const bool inMillimetres = report_.units == "1/mm";
    writer_.emplace(
        output_->path, report_.shape,
        VolumeFileOptions{output_->overwrite, inMillimetres ? std::optional(report_.voxelSize) : std::nullopt, notes});
}

Projector Job::projector(Index slices) const {
    return {ParallelBeam(lines_.angles(), lines_.shape()[2], {report_.voxelSize, center_}),
            {slices, report_.shape[1], report_.shape[2]},
            {.device = device_}};
}

std::optional<Index> Job::previewRow() const {
    if (output_ == nullptr || output_->preview.empty())
        return {};
    return rows_.begin + rows_.size() / 2;
}

void Job::deliver(const DataContainer<float>& slab) {
    if (!allFinite(slab))
        fail<NumericError>("{}: the result is not finite, so nothing is written; check the scale of its values", name_);
    if (const Index z = previewRow().value_or(-1) - rows_.begin - delivered_; z >= 0 && z < slab.shape(0))
        addToPreview(slab.slice(z));
    if (writer_)
        writer_->write(slab);
    else
        volume_.slice(delivered_, delivered_ + slab.shape(0)).assign(slab);
    delivered_ += slab.shape(0);
}

DataContainer<float> Job::finish() {
    lines_.requireSignal();
    lines_.reportRepairs();
    if (writer_)
        writer_->finish();
    if (previewRow())
        writePicture(output_->preview, preview_, output_->overwrite);
    report_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    report_.warnings = collector_.warnings;
    if (writer_)
        info("wrote {}: {} in {}, after {}", output_->path.string(), toString(report_.shape), report_.units,
             formatDuration(report_.seconds));
    return std::move(volume_);
}

} // namespace elsa::detail
